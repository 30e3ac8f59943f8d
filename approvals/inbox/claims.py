"""Claims and assignments: how people keep out of each other's way."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from approvals import conf
from approvals.inbox import capacity
from approvals.inbox.decide import (
    lock_pending,
    require_unclaimed,
)
from approvals.inbox.events import record_event
from approvals.inbox.people import still_needed
from approvals.models import Approval
from approvals.models.approvals import ApprovalQuerySet
from approvals.policies import separation
from approvals.users import accounts
from approvals.users.accounts import name_of
from approvals.users.roles import roles_of
from workflows.db import clock
from workflows.db.user_model import User
from workflows.errors import Conflict, Invalid

# The person may be away, so an assignment lapses too, though later than a claim.
ASSIGNMENT = timedelta(days=1)
MOST_TRIES = 200


@transaction.atomic
def claim(user: User, approval_id: UUID, *, take_over: bool = False) -> Approval:
    """Claiming one's own item again renews the claim."""
    approval = lock_pending(user, approval_id)
    if not take_over:
        require_unclaimed(user, approval)
    if (earlier := approval.holder) != user:
        approval.assigned_by = ""
    _hold(approval, user, timedelta(seconds=conf.CLAIM_SECONDS.value))
    if earlier != user:
        record_event(approval, "claimed", user, taken_from=earlier and name_of(earlier))
    return approval


@transaction.atomic
def release(user: User, approval_id: UUID) -> Approval:
    approval = lock_pending(user, approval_id)
    if not roles_of(user).is_admin:
        require_unclaimed(user, approval)
    if approval.holder:
        approval.claimed_by = approval.claim_expires_at = None
        approval.save_routing()
        record_event(approval, "released", user)
    return approval


def take_next(user: User, among: ApprovalQuerySet | None = None) -> Approval | None:
    """Claim the most urgent item that nobody holds and that needs this person."""
    items = Approval.objects.inbox() if among is None else among
    free = items.decidable_by(user).pending().unclaimed().not_answered_by(user)
    free = free.snoozed_by(user, snoozed=False).filter(info_wanted_by="")
    for approval in free.select_related("run").defer("run__state", "run__input")[:MOST_TRIES]:
        if capacity.is_needed(user, approval):
            try:
                return claim(user, approval.pk)
            except Conflict:
                continue  # Someone else was quicker.
    return None


def eligible(approval: Approval) -> QuerySet[User]:
    """The people to whom the item can be assigned."""
    admins = Q(pk__in=[]) if separation.is_on() else Q(is_superuser=True)
    if not any(rule.allow_self for rule in approval.rules):
        admins &= ~Q(pk=approval.run.requester_id)
    people = accounts.active().filter(admins | Q(pk__in=still_needed(approval)))
    voted = approval.decisions.filter(void=False, idle="", user__isnull=False).values("user")
    return people.exclude(pk__in=voted)


@transaction.atomic
def assign(user: User, approval_id: UUID, name: str) -> Approval:
    approval = lock_pending(user, approval_id)
    if not name:
        raise Invalid(_("Choose whom to assign the item to."))
    named = (each for each in eligible(approval) if str(each.get_username()) == name)
    if not (person := next(named, None)):
        raise Invalid(_("“%(name)s” cannot decide this item.") % {"name": name[:150]})
    approval.assigned_by = "" if person == user else name_of(user)
    _hold(approval, person, ASSIGNMENT)
    approval.snoozes.filter(user=person).delete()
    record_event(approval, "assigned", user, to=name)
    return approval


def _hold(approval: Approval, user: User, span: timedelta) -> None:
    until = clock.now() + span
    if approval.holder == user and approval.claim_expires_at:
        until = max(until, approval.claim_expires_at)
    approval.claimed_by, approval.claim_expires_at = user, until
    approval.save_routing()
