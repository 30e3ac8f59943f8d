"""What mail and chat messages both need, to speak of an item truly and safely."""

import re

from approvals.models import Approval
from approvals.questions import kind_of
from workflows.lib.values import column_text

# Control characters, and the marks that reverse the direction of the text after them.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def is_edited(item: Approval) -> bool:
    """If so, its amount and summary are those of the first question, and would mislead."""
    if kind_of(item.kind).actions_are_options:
        return False
    answer = item.proposal or {}
    value = answer.get("value")
    # The answer to a batch of calls holds one answer for each.
    parts = value if isinstance(value, list) else []
    return answer.get("action") == "edit" or any(
        isinstance(each, dict) and each.get("type") == "edit" for each in parts
    )


def one_line(text: str, limit: int) -> str:
    """On one line, so that nobody's text can pose as a header or as another part of the message."""
    return column_text(" ".join(UNPRINTABLE.sub(" ", text).split()), limit)
