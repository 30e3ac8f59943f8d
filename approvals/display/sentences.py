"""Says a policy in a sentence."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from approvals.display.formats import duration
from approvals.policies.rehearsal import Route
from approvals.policies.spec import steps_of
from workflows.lib.json_schema.messages import spell

TESTS = {
    ">": gettext_lazy("is above"),
    ">=": gettext_lazy("is at least"),
    "<": gettext_lazy("is below"),
    "<=": gettext_lazy("is at most"),
    "=": gettext_lazy("is"),
    "!=": gettext_lazy("is not"),
    "in": gettext_lazy("is one of"),
    "in_list": gettext_lazy("is on the list"),
}
RULE_ACTIONS = {
    "review": gettext_lazy("Hold for review"),
    "block": gettext_lazy("Block"),
    "allow": gettext_lazy("Allow"),
}


def policy_sentence(policy: dict[str, Any]) -> str:
    words = {
        "when": conditions_phrase(policy["when"]),
        "who": _(", then ").join(map(_step, steps_of(policy))),
    }
    if policy["when"]:
        said = (
            _("When %(when)s, it also needs %(who)s.")
            if policy["additional"]
            else _("When %(when)s, it needs %(who)s.")
        )
    else:
        said = (
            _("Every item also needs %(who)s.")
            if policy["additional"]
            else _("Every item needs %(who)s.")
        )
    more = [_("Only at the node “%(node)s”.") % policy] if policy["node"] else []
    more += [_("The requester may approve.")] if policy["allow_self"] else []
    return " ".join([said % words, *more])


def conditions_phrase(when: Sequence[dict[str, Any]]) -> str:
    return _(" and ").join(f"{e['field']} {TESTS[e['op']]} {_value(e['value'])}" for e in when)


def route_phrase(route: Route) -> str:
    chains = (" → ".join(_people(names, needed) for names, needed in chain) for chain in route)
    return " + ".join(chains)


def _people(names: Sequence[str], needed: int) -> str:
    listed = _(" or ").join(names) or _("admins")
    return f"{needed} × {listed}" if needed > 1 else listed


def _step(step: dict[str, Any]) -> str:
    needed, field = step["approvals_needed"], step["approver_field"]
    words = {
        "needed": needed,
        "groups": _(" or ").join(step["groups"]) or _("admins"),
        "field": field,
    }
    who = (
        ngettext("%(needed)d person from %(groups)s", "%(needed)d people from %(groups)s", needed)
        % words
    )
    if field:
        named = _("the person in “%(field)s”") % words
        who = (
            _("%(who)s, including %(named)s") % {"who": who, "named": named}
            if step["groups"]
            else named
        )
    if not step["due_in"]:
        return who
    on_due = step["on_due"] or {}
    words = {"who": who, "time": duration(timedelta(seconds=step["due_in"])), **on_due}
    if "escalate_to" in on_due:
        words["wider"] = _(" or ").join(on_due["escalate_to"])
        return _("%(who)s (after %(time)s, %(wider)s may too)") % words
    return (
        _("%(who)s (after %(time)s, “%(action)s”)") if on_due else _("%(who)s (within %(time)s)")
    ) % words


def _value(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join([*map(_value, value[:10]), *["…"] * (len(value) > 10)])
    is_number = type(value) in (int, float) and abs(value) < 1e15
    return (
        f"“{spell(value)}”"
        if isinstance(value, str)
        else f"{value:,}"
        if is_number
        else spell(value)
    )
