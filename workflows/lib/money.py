"""Money and other figures, in the active language."""

import decimal
import functools
from decimal import Decimal

from babel import Locale, UnknownLocaleError, numbers
from django.utils import translation


def money(amount: Decimal | str, currency: str = "") -> str:
    """With the currency's usual decimals, and more where the amount has more."""
    locale = _locale(translation.get_language() or "en")
    # Babel calculates in the current context, which would round at 28 digits.
    with decimal.localcontext(prec=100):
        exact = Decimal(amount)
        if numbers.is_currency(currency):
            return numbers.format_currency(
                exact, currency, locale=locale, decimal_quantization=False
            )
        plain = numbers.format_decimal(exact, "#,##0.00", locale, decimal_quantization=False)
    return f"{plain} {currency}".strip()


def rounded_money(amount: Decimal | str, currency: str = "") -> str:
    """For a sum or a converted amount, whose further decimals nobody typed."""
    return money(f"{Decimal(amount):.2f}", currency)


def figure(number: Decimal | str | int, decimals: int = 3) -> str:
    """With its thousands grouped, and at most this many decimals."""
    with decimal.localcontext(prec=100):
        pattern = f"#,##0.{'#' * decimals}".rstrip(".")
        locale = _locale(translation.get_language() or "en")
        return numbers.format_decimal(Decimal(number), pattern, locale)


@functools.cache
def _locale(language: str) -> Locale:
    try:
        return Locale.parse(translation.to_locale(language))
    except (UnknownLocaleError, ValueError):
        return Locale("en")  # A project may have a language that Babel lacks.
