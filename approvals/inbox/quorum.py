"""Counts votes against an item's rules, and says which answer the voters have agreed on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from approvals.models import Approval
from approvals.models.rules import Rule
from approvals.questions import NOTHING, Question, kind_of
from approvals.users import accounts
from approvals.users.accounts import name_of
from approvals.users.roles import load_roles, roles_of
from workflows.db.user_model import User
from workflows.lib.values import same

# For each rule: the ids of its groups, and the requester's id if they may not approve.
GroupsByRule = tuple[tuple[tuple[int, ...], Any], ...]


@dataclass(frozen=True)
class Standing:
    """How far one rule is met."""

    rule: Rule
    agreed: list[str]

    @property
    def missing(self) -> int:
        return max(0, self.rule.needed - len(self.agreed))

    @property
    def counted(self) -> int:
        return min(len(self.agreed), self.rule.needed)


@dataclass(frozen=True)
class Answer:
    action: str
    value: Any = NOTHING

    def stored(self) -> dict[str, Any]:
        return {"action": self.action} | ({} if self.value is NOTHING else {"value": self.value})


def proposal_of(approval: Approval) -> Answer | None:
    """The answer that is waiting for others to agree, or that settled the item."""
    stored = approval.proposal
    return Answer(stored["action"], stored.get("value", NOTHING)) if stored else None


def counts_for(user: User, rule: Rule, requester_id: Any) -> bool:
    roles = roles_of(user)
    member = roles.is_admin or bool(roles.group_ids & rule.groups.keys())
    return member and (rule.allow_self or user.pk != requester_id)


def may_agree(user: User, approval: Approval) -> bool:
    """False for someone who may only reject, because the run is their own."""
    return any(counts_for(user, rule, approval.run.requester_id) for rule in approval.rules)


def standings(approval: Approval, voters: Iterable[User] | None = None) -> list[Standing]:
    """How far each of the item's rules is met, by these people or else by those who have voted."""
    if voters is None:
        votes = approval.decisions.filter(void=False, user__isnull=False).select_related("user")
        voters = [vote.user for vote in votes if vote.user]
    return count_votes(approval.rules, list(voters), approval.run.requester_id)


def count_votes(rules: Iterable[Rule], voters: Sequence[User], requester_id: Any) -> list[Standing]:
    """The voters who count for each rule, by the groups that they are in now.

    So a vote stops counting when its voter leaves the group.
    """
    load_roles(voters)
    return [
        Standing(rule, [name_of(each) for each in voters if counts_for(each, rule, requester_id)])
        for rule in rules
    ]


def still_needed(approval: Approval) -> QuerySet[User]:
    """The people whose agreement would bring the item closer. Admins only where no group would."""
    unmet = [standing.rule for standing in standings(approval) if standing.missing]
    voted = approval.decisions.filter(void=False, user__isnull=False).values("user")
    return members(groups_by_rule(approval, unmet)).exclude(pk__in=voted)


def groups_by_rule(approval: Approval, rules: Iterable[Rule]) -> GroupsByRule:
    requester_id = approval.run.requester_id
    return tuple((tuple(rule.groups), None if rule.allow_self else requester_id) for rule in rules)


def members(groups_by_rule: GroupsByRule) -> QuerySet[User]:
    wanted = Q(pk__in=[])
    for groups, barred in groups_by_rule:
        who = Q(groups__in=groups) if groups else Q(is_superuser=True)
        wanted |= who & ~Q(pk=barred) if barred is not None else who
    return accounts.active().filter(wanted).distinct()


def meant(approval: Approval, given: Answer) -> Answer:
    """The answer that a vote stands for: after someone's edit, "approve" means that edit.

    Raises `Invalid`.
    """
    question, proposal = approval.question, proposal_of(approval)
    if proposal is None:
        return given
    agrees = given.action == "approve" and given.value in (NOTHING, None)
    if agrees and not kind_of(question.kind).actions_are_options:
        return proposal
    if given.action == proposal.action == "submit" and question.batch:
        question.resume_value(given.action, given.value)
        pairs = zip(
            question.batch.rejects(proposal.value), proposal.value, given.value, strict=True
        )
        return Answer("submit", [earlier if rejected else now for rejected, earlier, now in pairs])
    return given


def refuses(question: Question, answer: Answer) -> bool:
    """Whether the answer is a refusal. That settles an item, with nobody else's agreement."""
    if answer.action == "submit" and question.batch:
        return all(question.batch.rejects(answer.value))
    return question.action(answer.action).is_refusal


def alike(question: Question, one: Answer, other: Answer) -> bool:
    """Whether the graph would receive the same from both."""
    return same(*(question.action(each.action).answer(each.value) for each in (one, other)))
