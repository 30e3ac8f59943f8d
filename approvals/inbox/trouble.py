"""Finds the items that too few people are left to decide, or that a policy could not route."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from approvals.inbox.events import record_event
from approvals.inbox.quorum import live_votes, standings
from approvals.models import Approval
from approvals.models.rules import Rule
from approvals.policies import separation
from approvals.users import accounts

Trouble = Approval.Trouble


class Directory:
    """Who is in which group, read once for any number of items."""

    def __init__(self) -> None:
        self._members: dict[Any, set[Any]] = {}

    @cached_property
    def is_separated(self) -> bool:
        return separation.is_on()

    @cached_property
    def has_only_admins(self) -> bool:
        return not accounts.active().filter(is_superuser=False).exists()

    def having(self, name: str, values: Iterable[Any]) -> set[Any]:
        if not (key := (name, frozenset(values)))[1]:
            return set()
        if key not in self._members:
            found = accounts.active().filter(**{f"{name}__in": key[1]})
            self._members[key] = set(found.values_list("pk", flat=True))
        return self._members[key]

    def short_rules(self, approval: Approval) -> list[Rule]:
        """Admins count only where they are meant to decide, although they may anywhere."""
        votes = live_votes(approval) if approval.proposal else []
        voted = {key for vote in votes for key in (vote.user_id, vote.acted_for_id)}
        found = standings(approval, votes)
        return [s.rule for s in found if len(self._may_meet(approval, s.rule) - voted) < s.missing]

    def _may_meet(self, approval: Approval, rule: Rule) -> set[Any]:
        named = self.having("pk", rule.people)
        if rule.people_from:
            named = named & self.having("groups", rule.people_from)
        people = (self.having("groups", rule.groups) | named) - self.having("pk", rule.barred)
        is_for_admins = not rule.deciders or (not rule.policy and self.has_only_admins)
        if approval.admins_only or (is_for_admins and not self.is_separated):
            people |= self.having("is_superuser", [True])
        is_barred = self.is_separated or not rule.allow_self
        return people - {approval.run.requester_id} if is_barred else people


def unrouted(approval: Approval) -> list[Rule]:
    """The rules that went to admins because their policy could not be applied."""
    return [
        rule for rule in approval.rules if rule.problem and not rule.groups and rule.turn != "over"
    ]


def verdict(approval: Approval, directory: Directory) -> str:
    if approval.trouble == Trouble.DEFAULT_FAILED:
        return approval.trouble
    if unrouted(approval):
        return Trouble.UNROUTED
    return Trouble.NOBODY if directory.short_rules(approval) else ""


def check(approval: Approval, directory: Directory | None = None) -> None:
    """For a pending item. Hold the run's lock."""
    if (found := verdict(approval, directory or Directory())) != approval.trouble:
        approval.trouble = found
        approval.save_routing()
        record_event(approval, "stuck" if found else "freed")
