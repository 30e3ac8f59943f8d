"""Durations and a run's error, in the active language."""

from datetime import timedelta

from django.utils.translation import gettext as _

from workflows.models import Run
from workflows.runs.stop_messages import REASONS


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
