"""Reads numbers as people type them. One that could mean two things is refused, never guessed."""

import re
import unicodedata
from decimal import Decimal

from django.utils.translation import gettext as _

from workflows.errors import Invalid

LONGEST = 100
LARGEST_EXPONENT = 100
# Not NFKC, which would also read 10² as 102.
PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("−’٫٬", "-'.'")
CURRENCY = r"(?:(?:US|HK|NT|CN|JP|[ACRS])?¤|USD|EUR|GBP|CNY|RMB|JPY|CHF|HKD|CAD|AUD|INR|元|円)"
NUMBER = re.compile(
    rf"(?P<sign>[+-]?) ?(?:{CURRENCY} ?(?P<late_sign>[+-]?))?"
    rf"(?P<digits>[\d.,](?:[\d.,' ]*[\d.,])?)(?:[eE](?P<exponent>[+-]?\d+))?(?: ?{CURRENCY})?"
)
# Digits are grouped in threes, or in India in twos before the last three.
GROUPED = re.compile(r"[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*|[1-9]\d?(,\d\d)+,\d{3}")


class Ambiguous(Invalid):
    pass


def currency_marks(text: str) -> list[str]:
    """The signs and codes that `read_number` passes over, such as "HK$" or "EUR"."""
    found = re.finditer(CURRENCY, "".join(map(_plain, text)))
    return [unicodedata.normalize("NFKC", text[each.start() : each.end()]) for each in found]


def read_number(text: str, *, decimal_mark: str | None = None, whole: bool = False) -> Decimal:
    """The exact number, or raise `Invalid`.

    `decimal_mark` is "." or "," where that is known. `whole` asks for a whole number, which
    settles 10,500 and 10.500. It does not settle 10.000, which is how programs write ten.
    """
    if len(text.strip()) > LONGEST:
        raise Invalid(_("This number is too long."))
    match = NUMBER.fullmatch(" ".join("".join(map(_plain, text)).split()))
    if not match or (match["sign"] and match["late_sign"]):
        raise _not_a_number()
    digits, exponent = match["digits"], match["exponent"]
    sign = "-" if "-" in (match["sign"], match["late_sign"]) else ""
    readings = {
        sign + plain
        for mark in decimal_mark or ".,"
        if (plain := _reading(digits, mark, grouped=exponent is None))
    }
    if not readings:
        raise _not_a_number()
    if len(readings) > 1:
        grouped, fraction = sorted(readings, key=len)
        if not whole or digits.endswith(".000"):
            raise _ambiguous(sign + digits, grouped, fraction)
        readings = {grouped}
    if abs(int(exponent or 0)) > LARGEST_EXPONENT:
        raise Invalid(_("This number is too large or too small."))
    number = Decimal(f"{readings.pop()}e{exponent or 0}")
    if whole and number != int(number):
        raise Invalid(_("This must be a whole number."))
    return number if number else number.copy_abs()


def _plain(character: str) -> str:
    if unicodedata.category(character) == "Sc":
        return "¤"
    if character.isdecimal():
        return str(int(character))
    return character.translate(PLAIN)


def _reading(digits: str, mark: str, *, grouped: bool) -> str | None:
    """The number in plain notation, if it can be read with this decimal mark."""
    units, _mark, fraction = digits.partition(mark)
    if grouped and GROUPED.fullmatch(units):
        units = re.sub(r"\D", "", units)
    if not (units + fraction).isdecimal():
        return None
    return f"{units or 0}.{fraction}" if fraction else units


def _ambiguous(typed: str, grouped: str, fraction: str) -> Ambiguous:
    short = fraction.rstrip("0").rstrip(".")
    return Ambiguous(
        _("%(typed)s could mean %(large)s or %(small)s. Write %(large)s or %(clear)s to say which.")
        % {
            "typed": typed,
            "large": grouped,
            "small": short,
            "clear": fraction + "0" if short == fraction else short,
        }
    )


def _not_a_number() -> Invalid:
    return Invalid(_("Enter a number, such as 1250.50."))
