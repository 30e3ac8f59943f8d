"""Says what stays of an erased run's audit entries. Whatever is not listed here goes."""

from collections.abc import Mapping
from typing import Any

from approvals.models import Approval, AuditEntry
from approvals.models.rules import mark_of
from approvals.models.translated import ERASED
from workflows.lib.values import digest

# These name the desk's own people, rules and records, and hold nothing that came with a run.
KEPT = {
    *("version", "kind", "node", "verdict", "delayed", "due_at", "replaces", "sha256"),
    *("vote", "counted", "for", "delegation", "deputy", "cleared", "restored", "approved_by"),
    *("policy", "to", "group_ids", "holder", "taken_from", "account", "schedule", "owner"),
}
# Here a reason is one of a fixed list. Elsewhere it is somebody's words.
WITH_LISTED_REASON = {"approval.voted", "approval.vote_lapsed", "approval.lapsed"}
RULES = ("rules", "stages")


def what_stays(
    entry: AuditEntry, items: Mapping[Any, Approval], actions: set[str]
) -> dict[str, Any]:
    """It agrees with the erased rows, so that `audit.matching` can go on comparing the two."""
    data = entry.data if isinstance(entry.data, dict) else {}
    names = KEPT | ({"reason"} if entry.event in WITH_LISTED_REASON else set())
    left = {name: value for name, value in data.items() if name in names}
    if entry.event.startswith("approval."):
        left |= {name: without_problems(data[name]) for name in RULES if name in data}
    if "action" in data:
        vote = left["vote"] if isinstance(left.get("vote"), dict) else {}
        left["action"], label = action_and_label(data["action"], vote.get("tone", ""), actions)
        if vote:
            left["vote"] = vote | {"label": label}
    if "comment" in data:
        left["comment"] = ""
    if "standing" in data:
        left["standing"] = data["standing"] | {"proposal": digest(None)}
    if entry.event == "approval.created" and (item := items.get(entry.approval_id)):
        left |= {"title": ERASED, "rules_digest": {"from": None, "to": mark_of(item.rules)}}
    return left


def action_and_label(action: str, tone: str, kept: set[str]) -> tuple[str, str]:
    """A button's own label may have been made from the data, so it is made anew.

    Where the outcome lay in the value, as with a form or a batch of calls, the tone tells it.
    """
    action = action if action in kept else ERASED
    word = tone if action in ("submit", ERASED) and tone in ("approve", "reject") else action
    return action, word.replace("_", " ").capitalize()


def without_problems(rules: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Why a policy could not be applied may quote the value that it could not read."""
    return [rule | {"problem": ERASED} if rule.get("problem") else rule for rule in rules]
