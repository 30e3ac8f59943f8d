"""Why a policy's people could not meet it, or could do so more easily than it seems."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from django.contrib.auth.models import Group
from django.utils.translation import gettext as _

from approvals.conf import POLICY_MANAGERS, REVIEWERS
from approvals.policies import separation
from approvals.policies.conditions import ABSENT, value_in
from approvals.policies.editing import Document
from approvals.policies.finding import Finding
from approvals.policies.overlap import can_hold
from approvals.policies.samples import Samples
from approvals.policies.spec import groups_in, steps_of
from approvals.users import accounts
from workflows.lib.values import column_text

# The accounts in each group, by its name.
Members = dict[str, set[Any]]
# Shortages are looked for among this many stages at a time, and among all of them.
MOST_TOGETHER = 3


def people_findings(
    policy: Document, others: Sequence[Document], samples: Samples
) -> Iterator[Finding]:
    members: Members = {}
    beside = [each for each in others if _applies_as_well(policy, each)]
    names = {name for each in (policy, *beside) for name in groups_in(each)}
    for name, key in (
        accounts.active().filter(groups__name__in=names).values_list("groups__name", "pk")
    ):
        members.setdefault(name, set()).add(key)
    yield from _empty_groups(policy, members)
    for other in [None, *beside]:
        if found := _shortage([*steps_of(policy), *(steps_of(other) if other else [])], members):
            yield found
            break
    for place, step in enumerate(steps := steps_of(policy)):
        yield from _escalation(step, steps[place + 1 :], members)
        yield from _named_approver(step, policy, samples)
        if REVIEWERS in step["groups"] and len(step["groups"]) > 1:
            rest = ", ".join(each for each in step["groups"] if each != REVIEWERS)
            message = _("Reviewers can decide by themselves, with nobody from %(groups)s.")
            yield Finding(message % {"groups": rest})
    if POLICY_MANAGERS in groups_in(policy):
        yield Finding(_("It lets the people who edit policies decide items too."))
    if policy["allow_self"] and separation.is_on():
        yield Finding(_("While duties are separated, nobody may approve their own run."))


def _applies_as_well(policy: Document, other: Document) -> bool:
    """Whether an item can have both, with different people needed for each."""
    is_apart = policy["node"] and other["node"] and policy["node"] != other["node"]
    is_additional = policy["additional"] or other["additional"]
    return is_additional and not is_apart and can_hold([*policy["when"], *other["when"]])


def _count(groups: Sequence[str], members: Members) -> int:
    return len({key for name in groups for key in members.get(name, ())})


def _empty_groups(policy: Document, members: Members) -> Iterator[Finding]:
    empty = [name for name in groups_in(policy) if name not in members]
    existing = set(Group.objects.filter(name__in=empty).values_list("name", flat=True))
    for name in empty:
        message = (
            _("Nobody is in “%(name)s”.")
            if name in existing
            else _("“%(name)s” is a new group, with nobody in it.")
        )
        yield Finding(message % {"name": name})


def _shortage(steps: Sequence[Document], members: Members) -> Finding | None:
    """One person counts in one stage, so any few stages need enough people between them."""
    steps = [each for each in steps if _count(each["groups"], members)]
    for size in sorted({*range(1, MOST_TOGETHER + 1), len(steps)} - {0}):
        for some in combinations(steps, size):
            groups = sorted({name for each in some for name in each["groups"]})
            needed, there = sum(each["approvals_needed"] for each in some), _count(groups, members)
            if there < needed:
                message = _(
                    "It needs %(needed)d different people from %(groups)s, where there are only "
                    "%(count)d."
                )
                return Finding(
                    message % {"needed": needed, "groups": ", ".join(groups), "count": there}
                )
    return None


def _escalation(step: Document, later: Sequence[Document], members: Members) -> Iterator[Finding]:
    wider = set((step["on_due"] or {}).get("escalate_to", []))
    if wider and wider <= set(step["groups"]):
        yield Finding(_("It escalates only to groups that can already decide."))
    for each in later:
        shared = sorted(wider & set(each["groups"]))
        if shared and _count(each["groups"], members) <= each["approvals_needed"]:
            message = _(
                "It escalates to %(groups)s, who are needed at a later stage. One person counts "
                "in one stage, so that stage would be left short."
            )
            yield Finding(message % {"groups": ", ".join(shared)})


def _named_approver(step: Document, policy: Document, samples: Samples) -> Iterator[Finding]:
    if not (field := step["approver_field"]):
        return
    if not step["groups"]:
        message = _("Whoever writes “%(field)s” can name any account as the approver.")
        yield Finding(message % {"field": field})
    subjects = (s for each in samples.at(policy["node"]) if each.item for s in each.subjects)
    values = [value for each in subjects if (value := value_in(each, field)) is not ABSENT]
    names = list({column_text(each) for each in values if isinstance(each, str)})[:500]
    if values and not accounts.active().filter(**{f"{accounts.name_field()}__in": names}).exists():
        message = _("In no item so far does “%(field)s” name an account. Such items go to admins.")
        yield Finding(message % {"field": field})
