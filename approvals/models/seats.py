"""Whose turn it is, for the items whose groups alone do not say that."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import models

from approvals.models.rules import Rule
from approvals.users import accounts

# The groups whose turn it is, and for each named approver who has had theirs, whether it is now.
Seating = tuple[set[int], dict[str, bool]]


class Seat(models.Model):
    approval = models.ForeignKey("approvals.Approval", models.CASCADE, related_name="seats")
    group = models.ForeignKey(Group, models.CASCADE, null=True, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    is_now = models.BooleanField(default=True)

    def __str__(self) -> str:
        return str(self.group or self.user)


def seating(rules: Sequence[Rule]) -> Seating | None:
    """None unless there is a chain or a named approver."""
    if not any(rule.stage or rule.people for rule in rules):
        return None
    groups = {key for rule in rules if rule.takes_votes for key in rule.groups}
    earlier = {key: False for rule in rules if rule.has_had_turn for key in rule.people}
    return groups, earlier | {
        key: True for rule in rules if rule.takes_votes for key in rule.people
    }


def replace_seats(approval_id: UUID, wanted: Seating | None) -> None:
    Seat.objects.filter(approval=approval_id).delete()
    groups, people = wanted or (set(), {})
    # A group or an account may have been deleted since its rule was frozen.
    seats: list[dict[str, Any]] = [{"group": each} for each in Group.objects.filter(pk__in=groups)]
    for user in accounts.everyone().filter(pk__in=people):
        seats.append({"user": user, "is_now": people[str(user.pk)]})
    Seat.objects.bulk_create(Seat(approval_id=approval_id, **each) for each in seats)
