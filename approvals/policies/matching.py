"""Finds the policies that a question or an edit matches, and freezes them on the item."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.utils import timezone

from approvals.conf import REVIEWERS
from approvals.models import Approval, Policy
from approvals.models.rules import Rule
from approvals.policies.conditions import CannotCompare, Subject, all_hold
from approvals.questions import NOTHING, Question, kind_of, read
from approvals.questions.verdicts import verdicts_of, with_amount_paid
from workflows.db.compiled import compiled
from workflows.lib.values import jsonable

# The reminder comes when this share of the time is left, and at most a day ahead.
REMINDER_SHARE = 0.25
LONGEST_NOTICE = timedelta(days=1)
# No condition can be tested on this, so a policy that names its field goes to the admins.
UNFORESEEN = ["not known until the graph's reducer has run"]


@dataclass(frozen=True)
class Match:
    policy: Policy
    problem: str = ""


def subjects_of(payload: Any, question: Question) -> list[Subject]:
    """What policies look at: the question, and each tool call that it would let run."""
    if calls := question.parts.get("calls"):
        return [(payload, {"name": c.name, "args": c.args}, c.args) for c in calls]
    about = (payload, question.facts)
    return [(call, call["args"], *about) for call in question.next_calls] + [about]


def subjects_of_fork(fork: dict[str, Any]) -> list[Subject]:
    """What policies look at for a fork: its new state, then each question that it builds on.

    An agent's state has no `amount`, but the refund that was approved in it has one.
    """
    subjects: list[Subject] = [()]
    if answered := list(
        Approval.objects.filter(pause__in=fork["answered"]).select_related("pause")
    ):
        subjects = []
    for earlier in answered:
        subjects += subjects_of(earlier.pause.payload, earlier.question)
        if answer := earlier.proposal:
            subjects += subjects_after(earlier, answer["action"], answer.get("value", NOTHING))
    return [(fork["state"], *each, fork["state"].get("details")) for each in subjects]


def subjects_after(approval: Approval, action: str, value: Any) -> list[Subject]:
    """The subjects as an answer would change them. Empty if it changes nothing."""
    asked, chosen = approval.asked, approval.question.action(action)
    if chosen.rewrite and value is not NOTHING:
        payload, edited = as_answered(approval, action, value)
        doubts = dict.fromkeys(chosen.unforeseen(value), UNFORESEEN)
        subjects = subjects_of(payload, edited)
        return subjects + [(doubts, *each) for each in subjects if doubts]
    # A filled-in form can name an amount too, and so can the value that a button stands for.
    is_option = kind_of(approval.question.kind).actions_are_options
    named = [value, jsonable(chosen.answer(value))] if is_option else [value]
    return [
        (each, asked.payload, approval.question.facts) for each in named if isinstance(each, dict)
    ]


def as_answered(approval: Approval, action: str, value: Any) -> tuple[Any, Question]:
    """The payload and the question, with any edit that the answer makes."""
    asked, rewrite = approval.asked, approval.question.action(action).rewrite
    if rewrite is None or value is NOTHING:
        return asked.payload, approval.question
    payload = rewrite(asked.payload, value)
    edited = read(replace(asked, payload=payload, stored=None), approval.kind)
    return payload, with_amount_paid(edited, verdicts_of(approval.question, action, value))


def matches(workflow: str, node: str | None, subjects: Iterable[Subject]) -> list[Match]:
    """The first policy for each subject. With no `node`, the policies of every node apply."""
    if not (subjects := list(subjects)):
        return []
    policies = [p for p in _policies(workflow=workflow) if p.node in ("", node or p.node)]
    return list(dict.fromkeys(filter(None, (_first(policies, each) for each in subjects))))


def freeze(approval: Approval, found: list[Match]) -> None:
    """Add these policies to the item's rules. Nothing is saved: call `Approval.save_routing`."""
    had = {(rule.policy, bool(rule.problem)) for rule in approval.rules}
    for match in found:
        if (key := (match.policy.name, bool(match.problem))) not in had:
            first = not approval.rules
            approval.priority = min(match.policy.priority, 99 if first else approval.priority)
            approval.rules.append(_rule(match))
            had.add(key)
    if not approval.rules:
        reviewers = _reviewers() or [Group.objects.get_or_create(name=REVIEWERS)[0]]
        approval.rules.append(Rule(None, _names(reviewers)))
    for rule in approval.rules if approval.admins_only else []:
        rule.groups, rule.escalate_to = {}, {}


@compiled
def _policies(*, workflow: str) -> QuerySet[Policy]:
    return Policy.objects.filter(workflow=workflow)


@compiled
def _reviewers() -> QuerySet[Group]:
    return Group.objects.filter(name=REVIEWERS)


def _first(policies: list[Policy], subject: Subject) -> Match | None:
    for policy in policies:
        try:
            if all_hold(policy.when, subject):
                return Match(policy)
        except CannotCompare as doubt:
            return Match(policy, f"The policy “{policy}” could not be applied: {doubt}.")
    return None


def _rule(match: Match) -> Rule:
    policy = match.policy
    rule = Rule(policy.name, {}, policy.approvals_needed, policy.allow_self, match.problem)
    if policy.due_in:
        allowed = timedelta(seconds=policy.due_in)
        rule.due_at = timezone.now() + allowed
        rule.remind_at = rule.due_at - min(allowed * REMINDER_SHARE, LONGEST_NOTICE)
    if not match.problem:
        rule.groups = _names(policy.groups.all())
        rule.escalate_to = _names(policy.escalate_to.all()) if policy.due_in else {}
        rule.default_action = policy.default_action
    return rule


def _names(groups: Iterable[Group]) -> dict[int, str]:
    return {group.pk: group.name for group in groups}
