"""The pieces that readers share."""

import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal, InvalidOperation
from typing import Any

from django.utils.translation import gettext as _

from workflows.errors import Invalid
from workflows.schemas import Schema


def always(resume: Any) -> Callable[[Any], Any]:
    return lambda value: resume


def as_given(value: Any) -> Any:
    return value


def long_text(title: str) -> Schema:
    return {"type": "string", "format": "textarea", "title": title}


def own_words(text: str, *, never: Iterable[str] = ()) -> str:
    """Typed text that is not blank, and that the graph cannot take for one of its keywords."""
    if not (typed := bare(text)):
        raise Invalid(_("Write a few words."))
    for word in never:
        if typed == bare(word):
            message = _("The workflow would read “%(word)s” as another action. Use other words.")
            raise Invalid(message % {"word": word})
    return text


def bare(text: str) -> str:
    """Without case, width, spaces or invisible characters."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] not in "ZC")


def split(payload: dict[str, Any], **known: type) -> tuple[dict[str, Any], dict[str, Any]]:
    """The known keys that have the expected type, and everything else. Nothing is dropped."""
    parts = {key: payload[key] for key, kind in known.items() if isinstance(payload.get(key), kind)}
    return parts, {key: value for key, value in payload.items() if key not in parts}


def exact_amount(value: Any) -> Decimal | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        amount = Decimal(str(value))
    except InvalidOperation:
        return None
    printable = amount.is_finite() and abs(amount.adjusted()) < 25 and len(str(amount)) < 35
    return amount if printable else None


def one_line(text: str) -> str:
    return " ".join(text[:1000].split())
