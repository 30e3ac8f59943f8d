"""Keeps waiting items in step with who is there to decide them, and routes stuck ones again."""

import contextlib
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib.auth import get_user_model
from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.signals import m2m_changed, post_delete, post_save
from django.dispatch import receiver
from django.utils.translation import gettext as _

from approvals.conf import CHANGE_WORKFLOW
from approvals.inbox import leavers, trouble, turns
from approvals.inbox.decide import get_approval, lock_item, lock_pending
from approvals.inbox.events import record_event
from approvals.models import Approval, Decision
from approvals.policies import matching, separation
from approvals.users import accounts
from approvals.users.accounts import name_of
from approvals.users.roles import roles_of
from workflows import periodic
from workflows.db import clock
from workflows.db.user_model import User
from workflows.errors import Conflict, Forbidden, Invalid, NotFound

# An item is stamped a little before its transaction commits.
OVERLAP = timedelta(seconds=10)
# What this process saw at its last look: everyone's groups, and the time.
_seen: tuple[int, datetime] | None = None


@periodic.every(seconds=5)
def watch() -> None:
    """Looks at new items, and at all of them once anyone has come, gone or changed groups."""
    global _seen
    items, now = Approval.objects.pending(), clock.now()
    if not items.exists():
        return
    everyone = accounts.active().values_list("pk", "groups", "is_superuser")
    people = hash((frozenset(everyone), separation.is_on()))
    review(
        items.filter(created_at__gt=_seen[1] - OVERLAP) if _seen and _seen[0] == people else items
    )
    _seen = people, now


def review(items: QuerySet[Approval]) -> None:
    """Only an item that needs a change is locked."""
    directory = trouble.Directory()
    read = ("status", "proposal", "frozen_rules", "trouble", "admins_only", "run__requester")
    light = items.select_related("run", "claimed_by").only(*read, "claimed_by", "claim_expires_at")
    for item in list(light.order_by()):
        if (
            _holder_has_gone(item)
            or (item.proposal and leavers.lapsed_votes(item))
            or trouble.verdict(item, directory) != item.trouble
        ):
            with contextlib.suppress(Conflict, NotFound):
                _bring_up_to_date(item.pk)


@transaction.atomic
def _bring_up_to_date(approval_id: UUID) -> None:
    approval = lock_pending(None, approval_id)
    if _holder_has_gone(approval):
        name = approval.claimed_by and name_of(approval.claimed_by)
        approval.claimed_by = approval.claim_expires_at = None
        record_event(approval, "lapsed", holder=name, reason="inactive")
    leavers.mark_lapsed(approval)
    turns.catch_up(approval, more_time=True)
    trouble.check(approval)


def _holder_has_gone(item: Approval) -> bool:
    return bool(item.claim_expires_at and not (item.claimed_by and item.claimed_by.is_active))


@transaction.atomic
def route_again(user: User, approval_id: UUID, groups: Sequence[str] = ()) -> Approval:
    """Add these groups where people are missing. With none, start again by today's policies."""
    get_approval(user, approval_id)
    if not roles_of(user).is_admin:
        raise Forbidden(_("Only admins can do this."))
    approval = lock_item(None, approval_id)
    if approval.is_pending:
        trouble.check(approval)
    if not approval.trouble or approval.workflow == CHANGE_WORKFLOW or approval.admins_only:
        raise Conflict(_("This item does not need to be routed again."))
    if groups:
        _widen(user, approval, groups)
    else:
        _start_again(approval)
    approval.trouble, approval.claimed_by, approval.claim_expires_at = "", None, None
    turns.catch_up(approval, user)
    rules = [rule.describe() for rule in approval.rules]
    record_event(approval, "rerouted", user, to=list(groups), rules=rules)
    trouble.check(approval)
    return approval


def _widen(admin: User, approval: Approval, names: Sequence[str]) -> None:
    """It never takes fewer people than before."""
    added = dict(Group.objects.filter(name__in=names).values_list("pk", "name"))
    if unknown := set(names) - set(added.values()):
        raise Invalid(_("There is no group named “%(name)s”.") % {"name": min(unknown)[:150]})
    short, roles = (
        trouble.unrouted(approval) + trouble.Directory().short_rules(approval),
        roles_of(admin),
    )
    for rule in short or [each for each in approval.rules if each.turn == "now"]:
        if roles.is_separated and not roles.group_ids.isdisjoint(added.keys() - rule.groups.keys()):
            # Otherwise an admin could send any stuck item to themselves.
            rule.barred.append(str(admin.pk))
        rule.groups |= added


def _start_again(approval: Approval) -> None:
    if approval.proposal:
        approval.decisions.update(void=True)
        approval.proposal, approval.version = None, approval.version + 1
        approval.show_amount(approval.question)
    approval.rules.clear()
    matching.freeze(approval, matching.matches_for(approval, approval.question))


@receiver([post_save, post_delete], sender=settings.AUTH_USER_MODEL)
def account_changed(instance: User, signal: Any, created: bool = False, **kwargs: Any) -> None:
    if signal is post_delete:
        _review_soon(Q(claimed_by=None, claim_expires_at__isnull=False) | Q(proposal__isnull=False))
    elif not created and kwargs.get("update_fields") != {"last_login"}:
        _review_soon(_touched_by([instance.pk]))


def membership_changed(
    instance: Any, action: str, reverse: bool, pk_set: Any, **kwargs: Any
) -> None:
    if action == "post_remove":
        _review_soon(_touched_by(list(pk_set) if reverse else [instance.pk]))


def _touched_by(people: Iterable[Any]) -> Q:
    votes = Decision.objects.filter(Q(user__in=people) | Q(acted_for__in=people), void=False)
    return Q(claimed_by__in=people) | Q(pk__in=votes.values("approval"))


def _review_soon(which: Q) -> None:
    # Afterwards, as a run's lock must not be taken behind the audit trail's.
    transaction.on_commit(lambda: review(Approval.objects.pending().filter(which)), robust=True)


if accounts.has_field("groups"):
    m2m_changed.connect(membership_changed, get_user_model().groups.through)
