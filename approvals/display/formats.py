"""Money, durations and a run's error, in the active language."""

import decimal
import functools
from datetime import timedelta
from decimal import Decimal

from babel import Locale, UnknownLocaleError, numbers
from django.utils import translation
from django.utils.translation import gettext as _

from workflows.models import Run
from workflows.runs.stop_messages import REASONS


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


@functools.cache
def _locale(language: str) -> Locale:
    try:
        return Locale.parse(translation.to_locale(language))
    except (UnknownLocaleError, ValueError):
        return Locale("en")  # A project may have a language that Babel lacks.


def duration(span: timedelta) -> str:
    seconds = span.total_seconds()
    if seconds < 1:
        return _("%d ms") % (seconds * 1000)
    if seconds < 60:
        return _("%.1f s") % seconds
    if seconds < 2 * 3600:
        return _("%d min") % (seconds / 60)
    if seconds < 48 * 3600:
        return _("%.1f h") % (seconds / 3600)
    return _("%.1f days") % (seconds / 86400)


def explained(error: str, status: str) -> str:
    """A run's error in the reader's language. That of a cancelled run is someone's own words."""
    return REASONS.say(error) if status.removeprefix("run.") in Run.STUCK else error
