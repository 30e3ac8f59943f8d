"""Why a policy would do nothing, or less than it seems to."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any

from django.utils.translation import gettext as _

from approvals.conf import REVIEWERS
from approvals.models import OrderRules
from approvals.policies.conditions import ABSENT, IN_LIST, value_in
from approvals.policies.default_answers import default_answer
from approvals.policies.editing import Document
from approvals.policies.finding import Finding
from approvals.policies.overlap import can_hold, covers
from approvals.policies.people_advice import people_findings
from approvals.policies.samples import Samples
from approvals.policies.spec import steps_of
from workflows.errors import Refused
from workflows.graphs import registry
from workflows.graphs.structure import node_names


def findings(policy: Document, others: Sequence[Document], samples: Samples) -> list[Finding]:
    """`others` are the workflow's other policies."""
    found = [*_place(policy), *_conditions(policy, samples), *_fields(policy, samples)]
    found += [*_rivals(policy, others, samples), *people_findings(policy, others, samples)]
    found += _deadlines(policy, samples)
    return list(dict.fromkeys(found))


def ignored_in(given: Any) -> list[str]:
    """For a policy as it was sent."""
    if given.get("stages") and (given.get("groups") or given.get("approvals_needed", 1) != 1):
        return [_("With stages, the policy's own groups and number of people are not used.")]
    return []


def _place(policy: Document) -> Iterator[Finding]:
    if not (served := registry.workflows().get(policy["workflow"])):
        yield Finding(_("No workflow named “%(workflow)s” is served now.") % policy)
    elif policy["node"] and not served.needs_key and policy["node"] not in node_names(served.graph):
        yield Finding(_("No node “%(node)s” was found in “%(workflow)s”.") % policy)


def _conditions(policy: Document, samples: Samples) -> Iterator[Finding]:
    when = policy["when"]
    for place, each in enumerate(when):
        if each["op"] == IN_LIST and each["value"] not in OrderRules.in_force().lists:
            message = _("The order rules have no list named “%(value)s”.")
            yield Finding(message % each, ("when", place, "value"))
    if not can_hold(when):
        yield Finding(_("Its conditions can never all hold."), ("when",))
        return
    for limit in samples.always:
        if not can_hold([*when, limit]):
            message = _(
                "Only those with %(field)s above %(value)s are held for review, so it would "
                "never see one."
            )
            yield Finding(message % limit, ("when",))
        elif any(
            e["field"] == limit["field"] and e["op"] in (">", ">=") for e in when
        ) and not covers([limit], when):
            message = _(
                "Only those with %(field)s above %(value)s are held for review. It will not see "
                "smaller ones."
            )
            yield Finding(message % limit)


def _fields(policy: Document, samples: Samples) -> Iterator[Finding]:
    seen, known = samples.at(policy["node"]), samples.fields(policy["node"])
    named = {("when", place, "field"): each["field"] for place, each in enumerate(policy["when"])}
    named |= {
        ("stages", n, "approver_field"): s["approver_field"] for n, s in enumerate(steps_of(policy))
    }
    for at, field in named.items():
        if (
            not (field and seen)
            or field in samples.promised
            or any(value_in(s, field) is not ABSENT for e in seen for s in e.subjects)
        ):
            continue
        # The code does not show what is inside a value.
        if not seen[0].item and field.partition(".")[0] in known:
            continue
        if not seen[0].item and "details" in known:
            message = _("No item has the field “%(field)s”. Did you mean “%(likely)s”?")
            yield Finding(message % {"field": field, "likely": f"details.{field}"})
            continue
        same = [
            each
            for each in known
            if each.casefold().endswith(f".{field.casefold()}")
            or each.casefold() == field.casefold()
        ]
        if likely := same or get_close_matches(field, known, 1, cutoff=0.8):
            message = _("No item has the field “%(field)s”. Did you mean “%(likely)s”?")
            yield Finding(message % {"field": field, "likely": likely[0]}, at if same else None)
        else:
            message = _("No item so far has the field “%(field)s”. Items have: %(known)s.")
            yield Finding(message % {"field": field, "known": ", ".join(known[:20]) or "—"})


def _rivals(policy: Document, others: Sequence[Document], samples: Samples) -> Iterator[Finding]:
    own = [*policy["when"], *samples.always]
    for other in [] if policy["additional"] or not can_hold(own) else others:
        apart = policy["node"] and other["node"] and policy["node"] != other["node"]
        if other["additional"] or apart or not can_hold([*own, *other["when"]]):
            continue
        first, second = sorted([policy, other], key=lambda each: (each["order"], each["name"]))
        words = {"other": other["name"], "first": first["name"], "order": policy["order"]}
        hides = first["node"] in (None, second["node"]) and covers(
            first["when"], [*second["when"], *samples.always]
        )
        if policy["order"] == other["order"]:
            message = _(
                "“%(other)s” also has the order %(order)d and can match the same items. Only "
                "their names make “%(first)s” win. Give them different orders."
            )
            yield Finding(message % words, ("order",))
        elif hides and first is other:
            message = _(
                "“%(other)s” comes first and takes all of its items. Give this one a lower order."
            )
            yield Finding(message % words, ("order",))
        elif hides:
            yield Finding(
                _("It takes all the items of “%(other)s”, which would never apply.") % words
            )
        elif _people_in(first) < _people_in(second):
            message = _(
                "Some items can match both it and “%(other)s”. “%(first)s” then applies, which "
                "needs fewer people."
            )
            yield Finding(message % words)
        elif not covers(second["when"], [*first["when"], *samples.always]) and (
            dropped := _dropped(first, second)
        ):
            message = _(
                "Some items can match both it and “%(other)s”. “%(first)s” then applies, and "
                "nobody from %(groups)s has to agree."
            )
            yield Finding(message % (words | {"groups": ", ".join(dropped)}))


def _dropped(first: Document, second: Document) -> list[str]:
    """The groups that `second` needs, and that `first` can do without."""
    sure = [set(each["groups"]) for each in steps_of(first) if each["groups"]]
    needed = (each["groups"] for each in steps_of(second) if each["groups"] != [REVIEWERS])
    return [g for groups in needed if not any(s <= set(groups) for s in sure) for g in groups]


def _people_in(policy: Document) -> int:
    return sum(each["approvals_needed"] for each in steps_of(policy))


def _deadlines(policy: Document, samples: Samples) -> Iterator[Finding]:
    for place, step in enumerate(steps_of(policy)):
        on_due = step["on_due"] or {}
        if "action" not in on_due:
            continue
        faults, seen = [], samples.at(policy["node"])[:200]
        for question in (each.question for each in seen):
            try:
                action, value, _comment = default_answer(
                    question, on_due["action"], on_due.get("value")
                )
                question.resume_value(action.name, value)
            except Refused as error:
                faults.append(str(error))
        if faults:
            at = ("stages", place, "on_due") if len(faults) == len(seen) else None
            yield Finding(_("The deadline's answer would fail: %(why)s") % {"why": faults[0]}, at)
        elif on_due["action"].casefold() != "reject":
            message = _("An item that nobody looks at in time is answered “%(action)s”.")
            yield Finding(message % on_due)
