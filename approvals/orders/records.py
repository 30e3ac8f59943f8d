"""Keeps a record of each order and what became of it, in the transactions of its run."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.dispatch import receiver

from approvals import audit
from approvals.conf import SECOND_LOOK_WORKFLOW
from approvals.inbox.events import is_final_decision
from approvals.models import Approval, Decision, Order
from approvals.models.orders import takes_orders
from approvals.orders.reading import read_into
from approvals.questions import kind_of
from approvals.signals import item_changed
from workflows import signals
from workflows.db import clock, commits
from workflows.db.compiled import compiled
from workflows.db.writes import update
from workflows.errors import Refused
from workflows.graphs import registry
from workflows.models import Run

Outcome = Order.Outcome


def order_workflows() -> list[str]:
    return [name for name, each in registry.workflows().items() if each.declares("order_rules")]


def record_of(run: Run, arrived_at: datetime) -> Order | None:
    """It is not saved. None if the run's input is no order, as its workflow now reads it."""
    try:
        order = registry.get(run.workflow).inputs.for_graph(run.input)
    except Refused:
        return None
    record = Order(run_id=run.pk, arrived_at=arrived_at, in_history=not run.forked_from_id)
    return read_into(record, order)


@receiver(signals.runs_started)
def add_orders(runs: list[Run], arrived_at: datetime | None = None, **kwargs: Any) -> None:
    if not takes_orders(runs[0].workflow):
        return
    if arrived_at is None:
        # Under this lock, an order that arrives later is also committed later, and sees this one.
        audit.lock()
        arrived_at = clock.now()
    commits.add([found for run in runs if (found := record_of(run, arrived_at))])
    if replaced := [run.replaces_id for run in runs if run.replaces_id]:
        Order.objects.filter(run__in=replaced).update(in_history=False)


@receiver(signals.run_ended)
def follow_cancellation(run: Run, **kwargs: Any) -> None:
    if run.status == Run.Status.CANCELLED:
        undecided = Order.objects.filter(run=run, outcome__in=[Outcome.UNJUDGED, Outcome.HELD])
        undecided.update(outcome=Outcome.CANCELLED)


@receiver(item_changed)
def follow_decision(approval: Approval, event: str, **kwargs: Any) -> None:
    if event == "superseded" and is_about_an_order(approval):
        # Its run is asked again, so the earlier answer no longer stands.
        decided = Order.objects.filter(run=approval.run_id, decided_at__isnull=False)
        decided.update(outcome=Outcome.HELD, by_person=False, decided_at=None)
    if not is_final_decision(approval, event):
        return
    if is_about_an_order(approval):
        update(Order, {"run": approval.run_id}, **decided_by(approval.backers[0], clock.now()))
    elif approval.workflow == SECOND_LOOK_WORKFLOW and (vote := approval.backers[0]).by:
        look = Order.Look.RIGHT if vote.tone == "approve" else Order.Look.WRONG
        Order.objects.filter(run=approval.pause.payload["run"]).update(second_look=look)


def is_about_an_order(approval: Approval) -> bool:
    """Also where an admin's form has replaced its buttons."""
    return kind_of(approval.form["was"] if approval.form else approval.kind).is_order


def decided_by(vote: Decision, at: datetime | None) -> dict[str, Any]:
    """An order's fields, from the vote that gave its answer."""
    outcome = Outcome.APPROVED if vote.tone == "approve" else Outcome.REJECTED
    return {"outcome": outcome.value, "by_person": bool(vote.by), "decided_at": at}


def assessment_of(run: Run) -> dict[str, Any] | None:
    is_untouched = run.status == Run.Status.QUEUED and not run.attempts
    return None if is_untouched else next(iter(_assessment(run_id=run.pk)), None)


@compiled
def _assessment(*, run_id: UUID) -> QuerySet[Order, Any]:
    return Order.objects.filter(run=run_id).values_list("assessment", flat=True)
