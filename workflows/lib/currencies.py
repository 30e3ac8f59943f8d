"""Checks that the sign on a typed amount, such as €, fits the currency that it must be in."""

import re
import unicodedata
from functools import lru_cache

from babel import Locale, UnknownLocaleError

from workflows.lib.numbers import currency_marks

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


def may_be_in(text: str, code: str) -> bool:
    """Whether the text's signs fit that currency. Ignoring them would read €500 as 500 of any."""
    marks = currency_marks(text)
    return all(code in MARKS.get(mark, {mark}) or mark == _sign_at_home(code) for mark in marks)


@lru_cache
def _sign_at_home(code: str) -> str:
    """How the currency's own country writes it. A currency's code starts with its country's."""
    if not re.fullmatch("[A-Z]{3}", code):
        return ""
    try:
        sign = Locale.parse(f"und_{code[:2]}").currency_symbols.get(code, "")
    except UnknownLocaleError:
        return ""
    return unicodedata.normalize("NFKC", sign)
