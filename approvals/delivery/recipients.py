"""Queues a notice for each person who should hear of a change, in that change's transaction."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.dispatch import receiver

from approvals.delivery.models import Notice, Status
from approvals.inbox.events import is_final_decision
from approvals.inbox.people import Circles, circles_of, members, still_needed, with_deputies
from approvals.models import Approval
from approvals.models.rules import Rule
from approvals.policies import separation
from approvals.signals import item_changed
from approvals.users import accounts
from workflows.db import clock, commits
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
            _note(_first_told(approval), Kind.NEW, approval.pk)
        case "voted" if added := brought_in(approval):
            people, edit = still_needed(approval, added), approval.backers[-1]
            had = {group for rule in approval.rules if rule not in added for group in rule.groups}
            people = people.exclude(groups__in=had & {g for rule in added for g in rule.groups})
            _tell(people, Kind.EDITED, approval.pk, not_before=edit.undo_until)
        case "passed_on":
            begun, not_before = stages_begun(approval, data)
            _tell(still_needed(approval, begun), Kind.TURN, approval.pk, not_before)
        case "rerouted":
            _tell(still_needed(approval), Kind.ESCALATED, approval.pk)
        case "info_requested":
            _tell_one(approval.run.requester_id, Kind.ASKED, approval.pk)
        case "info_given" if data["to"]:
            asker = accounts.everyone().filter(**{accounts.name_field(): data["to"]})
            _tell(asker, Kind.REPLIED, approval.pk)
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
            _tell(with_deputies(people, approval.run.requester_id), Kind.ESCALATED, approval.pk)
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


def _first_told(approval: Approval) -> list[Any]:
    own: Any = approval.run.requester_id
    people = _reachable_members(circles_of(approval, approval.rules), now=clock.now())
    if own in people:
        strict = circles_of(approval, approval.rules, separation.is_on())
        if not _may_agree_to_own(strict, own, now=clock.now()):
            people.remove(own)
    return people


@compiled
def _may_agree_to_own(circles: Circles, own: Any, *, now: datetime) -> QuerySet[User, Any]:
    return with_deputies(members(circles), own, now).filter(pk=own).values_list("pk", flat=True)


def brought_in(approval: Approval) -> list[Rule]:
    """The rules that this vote's edit has added. A chain's stages are told of as they begin.

    The vote's signal comes before the item's new rules are saved, so the two can be compared.
    """
    return [rule for rule in approval.rules[len(approval.frozen_rules) :] if not rule.stage]


def stages_begun(approval: Approval, data: dict[str, Any]) -> tuple[list[Rule], datetime | None]:
    """The stages that a `passed_on` event names, and until when the latest vote can be undone."""
    begun = [rule for rule in approval.rules if rule.describe() in data["stages"]]
    latest = approval.decisions.filter(void=False).last()
    return begun, latest.undo_until if latest else None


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
def _reachable_members(circles: Circles, *, now: datetime) -> QuerySet[User, Any]:
    return (
        reachable()
        .filter(pk__in=with_deputies(members(circles), at=now))
        .values_list("pk", flat=True)
    )


def _note(
    user_ids: Iterable[Any],
    kind: Notice.Kind,
    approval_id: UUID,
    not_before: datetime | None = None,
) -> None:
    about = {"approval_id": approval_id, "kind": kind, "not_before": not_before}
    commits.add([Notice(user_id=user_id, **about) for user_id in user_ids])
