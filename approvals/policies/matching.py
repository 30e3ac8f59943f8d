"""Finds the policies that a question or an edit matches, and freezes them on the item."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from django.contrib.auth.models import Group
from django.db.models import QuerySet

from approvals.conf import CHANGE_WORKFLOW, POLICY_MANAGERS, REVIEWERS
from approvals.models import Approval, Policy
from approvals.models.rules import Rule
from approvals.policies.conditions import CannotCompare, Subject, all_hold
from approvals.policies.freezing import rules_of
from approvals.questions import NOTHING, Question, kind_of, read
from approvals.questions.kinds.order import facts_of
from approvals.questions.verdicts import verdicts_of, with_amount_paid
from workflows.db.compiled import compiled
from workflows.lib.values import jsonable

# No condition can be tested on this, so a policy that names its field goes to the admins.
UNFORESEEN = ["not known until the graph's reducer has run"]


@dataclass(frozen=True)
class Match:
    policy: Policy
    problem: str = ""
    # What it matched, in which its approvers are looked up.
    subject: Subject = ()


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


def matches_for(approval: Approval, question: Question) -> list[Match]:
    """For an item as it was asked. A fork meets the policies of every node."""
    pause = approval.pause
    if kind_of(question.kind).starts_fork:
        known = facts_of(approval.known)
        subjects: list[Subject] = [(known, *each) for each in subjects_of_fork(pause.payload)]
        return matches(approval.workflow, None, subjects)
    return matches(approval.workflow, pause.node, subjects_of(pause.payload, question))


def matches(workflow: str, node: str | None, subjects: Iterable[Subject]) -> list[Match]:
    # No policy may say who approves a change of policies.
    if not (subjects := list(subjects)) or workflow == CHANGE_WORKFLOW:
        return []
    return matches_among(_policies(workflow=workflow), node, subjects)


def matches_among(
    policies: Iterable[Policy], node: str | None, subjects: list[Subject]
) -> list[Match]:
    """For each subject the first ordinary policy, and every additional one."""
    here, found = [each for each in policies if each.node in ("", node or each.node)], []
    for subject in subjects:
        ordinary = (_match(each, subject) for each in here if not each.additional)
        found.append(next(filter(None, ordinary), None))
    found += [_match(each, subject) for each in here if each.additional for subject in subjects]
    return list(filter(None, found))


def freeze(approval: Approval, found: list[Match]) -> None:
    """Add these policies to the item's rules. Nothing is saved: call `Approval.save_routing`."""
    rules, is_new = approval.rules, not approval.rules
    if is_new and all(each.policy.additional for each in found):
        rules.append(_default_rule(approval))
    for match in found:
        added = rules_of(match.policy, match.problem, match.subject, approval.run.requester_id)
        if not _are_among(added, rules):
            approval.priority = min(match.policy.priority, approval.priority if rules else 99)
            rules += added
    for rule in rules if approval.admins_only else []:
        rule.groups, rule.people, rule.escalate_to = {}, {}, {}


def _are_among(added: list[Rule], rules: list[Rule]) -> bool:
    """An edit may name another approver, who must then agree as well."""

    def keys(some: list[Rule]) -> set[Any]:
        return {(each.policy, bool(each.problem), each.approver) for each in some}

    return keys(added) <= keys(rules)


def _default_rule(approval: Approval) -> Rule:
    if approval.workflow == CHANGE_WORKFLOW:
        managers, _created = Group.objects.get_or_create(name=POLICY_MANAGERS)
        # A command has no author, who could then be the one to approve it.
        needed = 2 if approval.run.requester_id is None else 1
        return Rule(None, {managers.pk: managers.name}, needed, allow_self=False)
    [reviewers] = _reviewers() or [Group.objects.get_or_create(name=REVIEWERS)[0]]
    return Rule(None, {reviewers.pk: reviewers.name})


@compiled
def _policies(*, workflow: str) -> QuerySet[Policy]:
    return Policy.objects.filter(workflow=workflow)


@compiled
def _reviewers() -> QuerySet[Group]:
    return Group.objects.filter(name=REVIEWERS)


def _match(policy: Policy, subject: Subject) -> Match | None:
    try:
        return Match(policy, "", subject) if all_hold(policy.when, subject) else None
    except CannotCompare as doubt:
        return Match(policy, f"The policy “{policy}” could not be applied: {doubt}.")
