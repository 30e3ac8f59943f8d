"""Checks that the sign on a typed amount, such as €, fits the currency that it must be in."""

import re
import unicodedata
from functools import lru_cache

from babel import Locale, UnknownLocaleError, numbers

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


WORDS = {"kr", "zł", "Kč", "Ft", "lei", "лв", "руб"}


def may_be_in(text: str, code: str) -> bool:
    """Whether the text's signs fit that currency. Ignoring them would read €500 as 500 of any."""
    return all(stands_for(mark, code) for mark in currency_marks(text))


def stands_for(mark: str, code: str) -> bool:
    mark = unicodedata.normalize("NFKC", mark)
    if code in MARKS.get(mark, {mark}) or mark.rstrip(".") == _sign_at_home(code).rstrip("."):
        return True
    return any(mark == numbers.get_currency_name(code, locale=each) for each in ("zh", "en"))


def is_currency(text: str) -> bool:
    """Whether the text is a currency's sign or code, and nothing else."""
    is_sign = currency_marks(text) == [unicodedata.normalize("NFKC", text)]
    return is_sign or text.rstrip(".") in WORDS or text in numbers.list_currencies()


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
