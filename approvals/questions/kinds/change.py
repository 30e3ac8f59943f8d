"""A change of policies, order rules or the like that waits for a second policy manager."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import Action, Asked, Kind, Question
from approvals.questions.helpers import always, has_type, long_text
from workflows.lib import json_diff
from workflows.lib.json_diff import Change

TYPE, NODE = "hitl_change", "second_manager"


def read_change(asked: Asked) -> Question | None:
    # A graph of the user's own must not pose as the desk.
    if asked.node != NODE or not isinstance(listed := asked.fields.get("changes"), list):
        return None
    changes = [_described(each) for each in listed]
    return Question(
        kind="change",
        title=changes[0]["title"]
        if len(changes) == 1
        else _("%(count)d changes") % {"count": len(changes)},
        summary=_("Asked for by %(name)s") % {"name": asked.fields["by"] or _("a command")},
        parts={"changes": changes, "asked": listed},
        actions=(
            Action("approve", _("Approve"), always("approve"), tone="approve"),
            Action(
                "reject",
                _("Reject"),
                always("reject"),
                long_text(_("Reason")),
                required=False,
                tone="reject",
            ),
        ),
    )


def _described(change: dict[str, Any]) -> dict[str, Any]:
    before, after, name = change["before"], change["after"], change["name"]
    nouns = {"policies": _("Policy"), "forms": _("Form"), "reasons": _("Reasons")}
    words = {"what": nouns.get(change["section"], change["section"]), "name": name}
    verbs = [
        _("Delete: %(what)s “%(name)s”"),
        _("Add: %(what)s “%(name)s”"),
        _("Change: %(what)s “%(name)s”"),
    ]
    title = verbs[2 if before and after else bool(after)] % words
    if change["section"] == "switches":
        title = _("Switch off separation of duties")
    elif change["section"] == "blocked_customers":
        title = _("Block the customer “%(name)s”") % words
    elif change["section"] == "order_rules":
        title = _("Change the order rules")
        before, after = _by_name(before or {}, after or {}), _by_name(after or {}, before or {})
    changes = [
        part
        for each in json_diff.changes(_said(before or {}), _said(after or {}))
        for part in _leaves(each)
    ]
    return {"title": title, "changes": changes, **change}


def _by_name(rules: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """Order rules, so that one rule or entry more does not show all after it as changed."""
    lists = {}
    for name, entries in rules.get("lists", {}).items():
        shared = set(map(str, other.get("lists", {}).get(name, [])))
        lists[name] = ", ".join(str(each) for each in entries if str(each) not in shared)
    named = {e["name"]: {"action": e["action"], "when": e["when"]} for e in rules.get("rules", [])}
    return rules | {"lists": lists or None, "rules": named or None}


def _said(value: Any) -> Any:
    """Without the fields that say nothing."""
    if isinstance(value, list):
        return list(map(_said, value))
    if not isinstance(value, dict):
        return value
    return {
        key: _said(each) for key, each in value.items() if key == "value" or each not in (None, [])
    }


def _leaves(change: Change) -> Iterator[Change]:
    """A whole stage or answer would not fit in a table's cell."""
    sides = [change.before, change.after]
    whole = sides[change.op == "added"]
    has_parts = isinstance(whole, dict) or (isinstance(whole, list) and dict in map(type, whole))
    if change.op == "changed" or not (whole and has_parts):
        yield change
        return
    sides[change.op != "added"] = type(whole)()
    for each in json_diff.changes(sides[0], sides[1], change.path):
        yield from _leaves(each)


CHANGE = Kind(
    "change", gettext_noop("Change of the rules"), has_type(TYPE), read_change, is_ours=True
)
