"""Reads the notes that middleware puts in a tool's result for the model, to show them to people."""

import json
import re
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from workflows.hidden_results import SKIPPED
from workflows.langgraph_internals import (
    AFTER_ARGUMENTS,
    EDIT_NOTICE,
    EDITED_RESULT,
    REJECTED_RESULT,
    is_from_reviewer,
)

EDITED, REJECTED = (re.compile(each, re.DOTALL) for each in (EDITED_RESULT, REJECTED_RESULT))
BEFORE_RESULT = re.compile(AFTER_ARGUMENTS)


@dataclass(frozen=True)
class Note:
    words: str
    # The arguments with which the tool ran, if a reviewer changed them.
    args: Any = None


def take_note(message: dict[str, Any]) -> tuple[Note | None, Any]:
    """What a tool's message says of a review, and the rest of its content."""
    content = message["content"]
    first, *others = content if isinstance(content, list) and content else [content]
    text = first.get("text") if isinstance(first, dict) else first
    if not isinstance(text, str) or not (found := _edit(text) or _stop(message, text)):
        return None, content
    note, rest = found
    return note, [rest, *others]


def _edit(text: str) -> tuple[Note, str] | None:
    if not (opening := EDITED.match(text)):
        return None
    try:
        args, end = json.JSONDecoder().raw_decode(text, opening.end())
    except (ValueError, RecursionError):
        return None
    if not (gap := BEFORE_RESULT.match(text, end)):
        return None
    # Other words may be the tool's own, and nothing that a tool returned is hidden.
    kept = "" if opening[1] == EDIT_NOTICE else f"{opening[1]}\n\n"
    return Note(_("A reviewer changed this call to:"), args), kept + text[gap.end() :]


def _stop(message: dict[str, Any], text: str) -> tuple[Note, str] | None:
    by_reviewer = is_from_reviewer(message.get("additional_kwargs"))
    if message.get("status") != "error":
        supplied = _("The tool did not run. A reviewer supplied this result:")
        return (Note(supplied), text) if by_reviewer else None
    if rejected := REJECTED.fullmatch(text):
        return Note(_("A reviewer rejected this call, so it did not run.")), rejected[1] or ""
    if text == SKIPPED:
        return Note(_("Not run, because another call of this turn was refused.")), ""
    return None
