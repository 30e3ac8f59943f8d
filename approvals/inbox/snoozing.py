"""Puts an item aside for a while. It leaves only that person's own lists."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals.inbox import claims
from approvals.inbox.decide import lock_pending
from approvals.models import Approval, Snooze
from approvals.users.receivers import tell
from workflows import periodic
from workflows.db import clock
from workflows.db.user_model import User
from workflows.errors import Conflict, Invalid

LONGEST = timedelta(days=30)


@transaction.atomic
def snooze(user: User, approval_id: UUID, until: datetime | None) -> datetime | None:
    """None wakes it. Returns when it comes back, which is in time for its deadline."""
    approval, now = lock_pending(user, approval_id), clock.now()
    _wake(approval.snoozes.filter(user=user))
    if until is None:
        return None
    if not now < until <= now + LONGEST:
        raise Invalid(_("Choose a time within the next 30 days."))
    waiting = (rule for rule in approval.rules if rule.turn == "now" and not rule.due_handled)
    deadlines = [rule.remind_at or now for rule in waiting if rule.due_at]
    if (until := min([until, *deadlines])) <= now:
        raise Conflict(_("This item is due too soon to be snoozed."))
    Snooze.objects.create(user=user, approval=approval, until=until)
    tell([user.pk])
    if approval.holder == user:
        claims.release(user, approval_id)
    return until


def wake_all(approval: Approval) -> None:
    _wake(approval.snoozes.all())


@periodic.every(seconds=5)
def wake_due() -> None:
    _wake(Snooze.objects.filter(until__lte=clock.now()))


def _wake(snoozes: QuerySet[Snooze]) -> None:
    if people := set(snoozes.values_list("user", flat=True)):
        snoozes.delete()
        tell(people)
