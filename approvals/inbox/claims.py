"""Claims, assignments and comments: how people keep out of each other's way."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import conf
from approvals.inbox import quorum
from approvals.inbox.decide import (
    get_approval,
    lock_pending,
    may_decide,
    require_comment,
    require_unclaimed,
)
from approvals.inbox.events import record_event
from approvals.models import Approval, Comment
from approvals.models.approvals import ApprovalQuerySet
from approvals.users import accounts
from approvals.users.accounts import name_of
from approvals.users.roles import roles_of
from workflows.db.user_model import User
from workflows.errors import Conflict, Forbidden, Invalid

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
    free = items.routed_to(user).pending().unclaimed().not_answered_by(user)
    for approval in free.select_related("run").defer("run__state", "run__input")[:MOST_TRIES]:
        if _is_needed(user, approval):
            try:
                return claim(user, approval.pk)
            except Conflict:
                continue  # Someone else was quicker.
    return None


def eligible(approval: Approval) -> QuerySet[User]:
    """The people to whom the item can be assigned."""
    admins = Q(is_superuser=True)
    if not any(rule.allow_self for rule in approval.rules):
        admins &= ~Q(pk=approval.run.requester_id)
    people = accounts.active().filter(admins | Q(pk__in=quorum.still_needed(approval)))
    voted = approval.decisions.filter(void=False, user__isnull=False).values("user")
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
    record_event(approval, "assigned", user, to=name)
    return approval


@transaction.atomic
def add_comment(user: User, approval_id: UUID, text: str) -> Comment:
    """A closed item takes comments too."""
    approval = get_approval(user, approval_id)
    if not may_decide(user, approval):
        raise Forbidden(_("Only those who may decide an item can comment on it."))
    require_comment(text)
    if not text.strip():
        raise Invalid(_("Write a few words."))
    comment = Comment.objects.create(approval=approval, by=name_of(user), text=text)
    record_event(approval, "commented", user, text=text)
    return comment


def _is_needed(user: User, approval: Approval) -> bool:
    return any(
        each.missing and quorum.counts_for(user, each.rule, approval.run.requester_id)
        for each in quorum.standings(approval)
    )


def _hold(approval: Approval, user: User, span: timedelta) -> None:
    until = timezone.now() + span
    if approval.holder == user and approval.claim_expires_at:
        until = max(until, approval.claim_expires_at)
    approval.claimed_by, approval.claim_expires_at = user, until
    approval.save_routing()
