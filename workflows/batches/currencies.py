"""Holds the sign on an amount against its row's currency."""

import re
import unicodedata
from functools import lru_cache

from babel import Locale, UnknownLocaleError
from django.utils.translation import gettext as _

from workflows.errors import Invalid
from workflows.numbers import currency_marks

# The currencies that a mark can stand for, besides any whose own country writes it so.
MARKS = {
    "¥": {"CNY", "JPY"},
    "CN¥": {"CNY"},
    "JP¥": {"JPY"},
    "元": {"CNY", "TWD", "HKD"},
    "円": {"JPY"},
    "RMB": {"CNY"},
    "€": {"EUR"},
    "£": {"GBP"},
    "₹": {"INR"},
    "$": {"USD", "CAD", "AUD", "NZD", "HKD", "TWD", "SGD", "MXN", "BRL"},
    "US$": {"USD"},
    "HK$": {"HKD"},
    "NT$": {"TWD"},
    "A$": {"AUD"},
    "C$": {"CAD"},
    "R$": {"BRL"},
    "S$": {"SGD"},
}


def require_currency(cell: str, code: str) -> None:
    """Dropping the sign would turn €500 into 500 of the default currency."""
    for mark in currency_marks(cell):
        if code not in MARKS.get(mark, {mark}) and mark != _sign_at_home(code):
            message = _("“%(cell)s” is not in %(code)s. Give its currency in a “currency” column.")
            raise Invalid(message % {"cell": cell[:40], "code": code[:10]})


@lru_cache
def _sign_at_home(code: str) -> str:
    """A currency's code starts with its country's."""
    if not re.fullmatch("[A-Z]{3}", code):
        return ""
    try:
        sign = Locale.parse(f"und_{code[:2]}").currency_symbols.get(code, "")
    except UnknownLocaleError:
        return ""
    return unicodedata.normalize("NFKC", sign)
