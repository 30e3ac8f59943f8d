"""Counts votes against an item's rules, and says which answer the voters have agreed on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from approvals.models import Approval, Decision
from approvals.models.rules import Rule
from approvals.questions import NOTHING, Question, kind_of
from approvals.users.roles import load_roles, roles_of
from workflows.db.user_model import User
from workflows.lib.values import same

# Each person in the groups of two policies can be counted for either. This many ways are tried.
MOST_WAYS = 4096


@dataclass(frozen=True)
class Standing:
    """How far one rule is met."""

    rule: Rule
    votes: list[Decision]

    @property
    def agreed(self) -> list[str]:
        return [vote.by for vote in self.votes]

    @property
    def missing(self) -> int:
        return max(0, self.rule.needed - len(self.votes))

    @property
    def counted(self) -> int:
        return min(len(self.votes), self.rule.needed)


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


def counts_for(user: User, rule: Rule, requester_id: Any, acting_for: User | None = None) -> bool:
    """Whether this person's agreement meets the rule, by the groups that they are in now."""
    roles = roles_of(person := acting_for or user)
    may_be_own = rule.allow_self and not (acting_for or roles.is_separated)
    if not (user.is_active and person.is_active):
        return False
    if requester_id in (user.pk, person.pk) and not may_be_own:
        return False
    if str(user.pk) in rule.barred or str(person.pk) in rule.barred:
        return False
    is_named = str(person.pk) in rule.people and (
        not rule.people_from or not roles.own_group_ids.isdisjoint(rule.people_from)
    )
    if is_named or roles.own_group_ids & rule.groups.keys():
        return True
    is_for_admins = not (rule.deciders or rule.problem)
    return not acting_for and (roles.decides_everything or (roles.is_admin and is_for_admins))


def live_votes(approval: Approval) -> list[Decision]:
    return list(approval.decisions.filter(void=False, idle="").select_related("user", "acted_for"))


def standings(approval: Approval, votes: Iterable[Decision] | None = None) -> list[Standing]:
    """How far each of the item's rules is met, by these votes or else by those that it has."""
    votes = live_votes(approval) if votes is None else votes
    return count_votes(approval.rules, list(votes), approval.run.requester_id)


def count_votes(
    rules: Sequence[Rule], votes: Sequence[Decision], requester_id: Any
) -> list[Standing]:
    """A vote counts for one additional policy, or else for all the other rules that it meets.

    In a chain it counts only for the stage at which it was given.
    """
    load_roles(each for vote in votes for each in (vote.user, vote.acted_for) if each)
    choices = []
    for vote in votes:
        by_policy: dict[str | None, set[int]] = {}
        for place in places_for(vote, rules, requester_id):
            by_policy.setdefault(
                rules[place].policy if rules[place].additional else None, set()
            ).add(place)
        choices.append(list(by_policy.values()) or [set()])

    def counted(way: Sequence[set[int]]) -> list[Standing]:
        pairs = list(zip(votes, way, strict=True))
        return [
            Standing(rule, [vote for vote, places in pairs if place in places])
            for place, rule in enumerate(rules)
        ]

    ways = map(counted, islice(product(*choices), MOST_WAYS))
    return min(ways, key=lambda way: sum(each.missing for each in way))


def tally(found: Sequence[Standing]) -> dict[str, int]:
    """How many people have agreed, and the fewest that will have by the end."""
    agreed = len({id(vote) for each in found for vote in each.votes[: each.rule.needed]})
    stages: dict[tuple[str | None, int], int] = {}
    for each in found:
        place = each.rule.policy, each.rule.stage
        stages[place] = max(stages.get(place, 0), each.missing)
    missing = {
        policy: sum(n for (p, _s), n in stages.items() if p == policy) for policy, _s in stages
    }
    apart = {each.rule.policy for each in found if each.rule.additional}
    together = max((n for policy, n in missing.items() if policy not in apart), default=0)
    return {"agreed": agreed, "needed": agreed + together + sum(missing[each] for each in apart)}


def places_for(vote: Decision, rules: Sequence[Rule], requester_id: Any) -> list[int]:
    """The rules that it could count for."""
    if vote.idle or not vote.user or (vote.for_name and not vote.acted_for):
        return []
    return [
        place
        for place, rule in enumerate(rules)
        if (not rule.stage or place in (vote.stages or ()))
        and counts_for(vote.user, rule, requester_id, vote.acted_for)
    ]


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
