"""The words with which graphs say yes and no."""

from typing import Any

from django.utils.translation import gettext as _

from approvals.questions.base import Tone
from approvals.questions.labels import label

# Each word for going on, with the word for not doing so that its author would expect.
OPPOSITES = {
    "approve": "reject",
    "approved": "rejected",
    "accept": "reject",
    "accepted": "rejected",
    "allow": "deny",
    "confirm": "cancel",
    "confirmed": "cancelled",
    "yes": "no",
    "continue": "stop",
    "proceed": "stop",
    "ok": "no",
    "okay": "no",
    "true": "false",
    "y": "n",
    "批准": "拒绝",
    "同意": "拒绝",
    "确认": "取消",
    "是": "否",
    "需要": "不需要",
    "继续": "停止",
}
APPROVING = {"approve", "approved", "accept", "accepted", "allow", "批准", "同意"}
# Only these surely stop what was asked for. "No" or "cancel" may answer "Keep the order?".
REFUSING = {"reject", "rejected", "deny", "denied", "decline", "declined", "拒绝", "驳回"}
# These have no word of their own for the other side.
LEAVING = {"abort", "canceled", "discard", "skip", "quit", "exit", "disapprove", "refuse"}
NO = {*OPPOSITES.values(), *REFUSING, *LEAVING}


def word(value: Any) -> str:
    return str(value).strip().casefold() if isinstance(value, str | bool) else ""


def sense(value: Any) -> bool | None:
    """True for a yes, False for a no, and None for anything else."""
    return True if word(value) in OPPOSITES else False if word(value) in NO else None


def opposite(value: Any) -> Any:
    """Of a yes or a no, in the same case. None if there is no plain one."""
    if isinstance(value, bool):
        return not value
    found = OPPOSITES.get(word(value)) or next(
        (yes for yes, no in OPPOSITES.items() if no == word(value)),
        "continue" if word(value) in LEAVING else None,
    )
    if found is None:
        return None
    return found.upper() if value.isupper() else found.title() if value.istitle() else found


def tone_of(value: Any) -> Tone:
    return (
        "approve"
        if word(value) in APPROVING
        else "reject"
        if word(value) in REFUSING
        else "neutral"
    )


def worded(value: Any) -> str:
    """The label of a button that sends this value."""
    known = {"approve": _("Approve"), "reject": _("Reject"), "edit": _("Edit")}
    known |= {"approved": _("Approve"), "rejected": _("Reject")}
    known |= dict.fromkeys(("yes", "y", "true"), _("Yes"))
    known |= dict.fromkeys(("no", "n", "false"), _("No"))
    return known.get(word(value)) or label(value)
