"""Turns a policy that has matched into the rules that its item must meet."""

from dataclasses import replace
from typing import Any

from django.contrib.auth.models import Group

from approvals.models import Policy
from approvals.models.rules import Rule
from approvals.policies.conditions import ABSENT, Subject, value_in
from approvals.policies.editing import describe
from approvals.policies.spec import groups_in, steps_of
from approvals.users import accounts
from approvals.users.accounts import name_of
from workflows.lib import strict_json
from workflows.lib.values import column_text


def rules_of(policy: Policy, problem: str, subject: Subject, requester_id: Any) -> list[Rule]:
    steps = steps_of(written := describe(policy))
    base = Rule(policy.name, {}, allow_self=policy.allow_self, additional=policy.additional)
    if problem:
        needed = sum(each["approvals_needed"] for each in steps)
        rules = [replace(base, needed=needed, problem=problem, due_in=steps[0]["due_in"])]
    else:
        ids = dict(Group.objects.filter(name__in=groups_in(written)).values_list("name", "pk"))
        rules = []
        for number, step in enumerate(steps, 1):
            rule = _rule(base, step, ids, number if policy.stages else 0)
            rules += _named(rule, step["approver_field"], subject, requester_id)
    for rule in rules:
        if not rule.stage:
            rule.start_clock()
    return rules


def _rule(base: Rule, step: dict[str, Any], ids: dict[str, int], stage: int) -> Rule:
    on_due = step["on_due"] or {}
    return replace(
        base,
        groups={ids[name]: name for name in step["groups"]},
        needed=step["approvals_needed"],
        due_in=step["due_in"],
        escalate_to={ids[name]: name for name in on_due.get("escalate_to", [])},
        default_action=on_due if "action" in on_due else None,
        stage=stage,
        name=step["name"] or "",
        turn="later" if stage else "now",
    )


def _named(rule: Rule, field: str | None, subject: Subject, requester_id: Any) -> list[Rule]:
    """The rule, or with `field` one for the approver. They are one of the people that it needs."""
    if not field:
        return [rule]
    name = value_in(subject, field)
    found = accounts.active().filter(groups__in=rule.groups) if rule.groups else accounts.active()
    is_text = isinstance(name, str)
    person = found.filter(**{accounts.name_field(): column_text(name)}).first() if is_text else None
    if person is None or (person.pk == requester_id and not rule.allow_self):
        given = "missing" if name is ABSENT else strict_json.dumps(name)[:80]
        problem = f"The policy “{rule.policy}” found nobody who may decide: “{field}” is {given}."
        return [replace(rule, groups={}, problem=problem, escalate_to={}, default_action=None)]
    named = replace(rule, groups={}, people={str(person.pk): name_of(person)}, needed=1)
    named.people_from = list(rule.groups)
    return [named, rule] if rule.needed > 1 else [named]
