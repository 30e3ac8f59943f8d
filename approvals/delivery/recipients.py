"""Queues a notice for each person who should hear of a change, in that change's transaction."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.dispatch import receiver

from approvals.delivery.models import Notice, Status
from approvals.inbox.events import is_final_decision
from approvals.inbox.quorum import GroupsByRule, groups_by_rule, members, still_needed
from approvals.models import Approval
from approvals.signals import item_changed
from approvals.users import accounts
from workflows.db.compiled import compiled
from workflows.db.user_model import User
from workflows.models import Run
from workflows.signals import run_changed

Kind = Notice.Kind


def reachable() -> QuerySet[User]:
    """The people who can get mail, and have not switched it off."""
    return accounts.with_email().exclude(hitl_mailbox__enabled=False)


@receiver(item_changed)
def note_item(
    approval: Approval, event: str, actor: User | None, data: dict[str, Any], **kwargs: Any
) -> None:
    match event:
        case "created":
            _note(
                _reachable_members(groups_by_rule(approval, approval.rules)), Kind.NEW, approval.pk
            )
        case "voted" if newcomers := _brought_in(approval):
            people, edit = still_needed(approval).filter(newcomers), approval.backers[-1]
            _tell(people, Kind.EDITED, approval.pk, not_before=edit.undo_until)
        case "undone":
            # The edit was undone, so drop the unsent notices that told people of it.
            unsent = Notice.objects.filter(approval=approval, status=Status.PENDING)
            edits = unsent.filter(kind=Kind.EDITED).exclude(user__in=still_needed(approval))
            edits.update(status=Status.DROPPED)
        case "reopened":
            _tell(still_needed(approval), Kind.REOPENED, approval.pk)
        case "assigned":
            _tell_one(approval.claimed_by_id, Kind.ASSIGNED, approval.pk, unless=actor)
        case "reminded" if approval.holder:
            _tell_one(approval.claimed_by_id, Kind.REMINDER, approval.pk)
        case "reminded":
            _tell(still_needed(approval), Kind.REMINDER, approval.pk)
        case "escalated":
            people = still_needed(approval).filter(groups__in=data["group_ids"])
            _tell(people, Kind.ESCALATED, approval.pk)
        case _ if is_final_decision(approval, event):
            decider = actor if event == "decided" else approval.backers[-1].user
            _tell_one(approval.run.requester_id, Kind.DECIDED, approval.pk, unless=decider)


@receiver(run_changed)
def note_run(run: Run, event: str, **kwargs: Any) -> None:
    """A requester who was told "approved" must also hear that it did not take effect."""
    if event in Run.STUCK and run.requester_id:
        decided = run.approvals.filter(
            status=Approval.Status.DECIDED, admins_only=False, undo_until=None
        )
        if latest := decided.archive().values_list("pk", flat=True).first():
            _tell_one(run.requester_id, Kind.STUCK, latest)


def _brought_in(approval: Approval) -> Q:
    """The people who must agree only because of this vote's edit.

    The vote's signal comes before the item's new rules are saved, so the two can be compared.
    """
    saved = len(approval.frozen_rules)
    had = {group for rule in approval.rules[:saved] for group in rule.groups}
    who = Q()
    for rule in approval.rules[saved:]:
        if not rule.groups:
            who |= Q(is_superuser=True)
        elif new := rule.groups.keys() - had:
            who |= Q(groups__in=new)
    return who


def _tell_one(
    user_id: Any, kind: Notice.Kind, approval_id: UUID, unless: User | None = None
) -> None:
    if user_id is not None and not (unless and unless.pk == user_id):
        _tell(accounts.everyone().filter(pk=user_id), kind, approval_id)


def _tell(
    people: QuerySet[User], kind: Notice.Kind, approval_id: UUID, not_before: datetime | None = None
) -> None:
    _note(
        reachable().filter(pk__in=people).values_list("pk", flat=True),
        kind,
        approval_id,
        not_before,
    )


@compiled
def _reachable_members(groups_by_rule: GroupsByRule) -> QuerySet[User, Any]:
    return reachable().filter(pk__in=members(groups_by_rule)).values_list("pk", flat=True)


def _note(
    user_ids: Iterable[Any],
    kind: Notice.Kind,
    approval_id: UUID,
    not_before: datetime | None = None,
) -> None:
    Notice.objects.bulk_create(
        Notice(user_id=user_id, approval_id=approval_id, kind=kind, not_before=not_before)
        for user_id in user_ids
    )
