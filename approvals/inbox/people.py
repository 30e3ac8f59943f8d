"""The people who could agree to an item, and their deputies."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Q, QuerySet

from approvals.inbox.quorum import live_votes, standings
from approvals.models import Approval, Delegation
from approvals.models.rules import Rule
from approvals.policies import separation
from approvals.users import accounts
from workflows.db.user_model import User

# For each rule: the ids of its groups and of its named people, and the requester's if it is barred.
Circles = tuple[tuple[tuple[int, ...], tuple[str, ...], Any], ...]


def still_needed(approval: Approval, among: Iterable[Rule] | None = None) -> QuerySet[User]:
    """The people whose agreement would bring the item closer. Admins only where no group would."""
    votes, rules = live_votes(approval), list(approval.rules if among is None else among)
    unmet = [
        each.rule for each in standings(approval, votes) if each.missing and each.rule in rules
    ]
    voted = {key for vote in votes for key in (vote.user_id, vote.acted_for_id) if key is not None}
    people = members(circles_of(approval, unmet, separation.is_on())).exclude(pk__in=voted)
    return with_deputies(people, approval.run.requester_id).exclude(pk__in=voted)


def circles_of(approval: Approval, rules: Iterable[Rule], is_separated: bool = False) -> Circles:
    """Of those rules that take votes now."""
    own = approval.run.requester_id
    return tuple(
        (
            tuple(rule.groups),
            tuple(rule.people),
            own if is_separated or not rule.allow_self else None,
        )
        for rule in rules
        if rule.takes_votes
    )


def members(circles: Circles) -> QuerySet[User]:
    wanted = Q(pk__in=[])
    for groups, people, barred in circles:
        who = Q(groups__in=groups) | Q(pk__in=people) if groups or people else Q(is_superuser=True)
        wanted |= who & ~Q(pk=barred) if barred is not None else who
    return accounts.active().filter(wanted).distinct()


def with_deputies(
    people: QuerySet[User], requester_id: Any = None, at: Any = None
) -> QuerySet[User]:
    lent = Delegation.objects.in_force(at).filter(person__in=people)
    if requester_id is not None:
        lent = lent.exclude(person=requester_id).exclude(deputy=requester_id)
    return accounts.active().filter(Q(pk__in=people) | Q(pk__in=lent.values("deputy")))
