"""Checks the `format` of text. jsonschema checks most of these only with further packages."""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.translation import gettext as _

DATE = r"\d{4}-\d\d-\d\d"
# The offset is optional: Pydantic gives naive and aware times the same format.
TIME = r"\d\d:\d\d(:\d\d(\.\d+)?)?([Zz]|[+-]\d\d:\d\d)?"
FORMATS: dict[str, tuple[str, Callable[[str], object]]] = {
    "date": (DATE, date.fromisoformat),
    "date-time": (f"{DATE}[Tt ]{TIME}", lambda text: datetime.fromisoformat(text.upper())),
    "time": (TIME, lambda text: time.fromisoformat(text.upper())),
    "email": (r"\S+", validate_email),
    "uuid": (r"[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}", str),
    "uri": (r"[a-zA-Z][a-zA-Z\d+.-]*:[^\s\x00-\x1f]+", urlsplit),
    "decimal": (r"[+-]?(\d{1,200}(\.\d{0,200})?|\.\d{1,200})([eE][+-]?\d{1,3})?", str),
}


def has_format(text: str, name: str) -> bool:
    """True also for a format that we do not know, as JSON Schema asks."""
    if name not in FORMATS:
        return True
    pattern, read = FORMATS[name]
    if not re.fullmatch(pattern, text, re.ASCII):
        return False
    try:
        read(text)
    except (ValueError, ValidationError):
        return False
    return True


def advice(name: str) -> str:
    return {
        "date": _("Enter a date, such as 2030-01-31."),
        "date-time": _("Enter a date and time, such as 2030-01-31T09:30:00Z."),
        "time": _("Enter a time, such as 09:30."),
        "email": _("Enter an email address."),
        "uuid": _("Enter a UUID, such as 123e4567-e89b-42d3-a456-426614174000."),
        "uri": _("Enter a full address, such as https://example.com."),
        "decimal": _("Enter a number, such as 1250.50."),
    }[name]
