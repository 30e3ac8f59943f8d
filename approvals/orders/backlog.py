"""Makes history of the orders that were there before their workflow kept any, as on an upgrade.

A migration cannot do it, as only the loaded graphs say which workflows take orders.
"""

import threading
from collections.abc import Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.models import Approval, Order, OrderSource
from approvals.orders.records import decided_by, is_about_an_order, order_workflows, record_of
from workflows import periodic
from workflows.db.compiled import compiled
from workflows.models import Run

CHUNK = 500
Outcome = Order.Outcome
_busy = threading.Lock()


@compiled
def sources() -> QuerySet[OrderSource]:
    return OrderSource.objects.all()


def lacking(known: Sequence[OrderSource]) -> set[str]:
    return set(order_workflows()) - {each.workflow for each in known}


@periodic.every(seconds=60)
def catch_up() -> None:
    """Call it before reading history. If it is cut off, the next call goes on."""
    if not lacking(sources()):
        return
    with _busy:
        for workflow in lacking(sources()):
            _add_all(workflow)
            OrderSource.objects.get_or_create(workflow=workflow)


def _add_all(workflow: str) -> None:
    recorded = Exists(Order.objects.filter(run=OuterRef("pk")))
    runs = Run.objects.filter(~recorded, workflow=workflow, erased_at=None).order_by(
        "created_at", "id"
    )
    rest = runs = runs.only("workflow", "input", "status", "created_at", "forked_from")
    while chunk := list(rest[:CHUNK]):
        Order.objects.bulk_create(_records(chunk), ignore_conflicts=True)
        at, last = chunk[-1].created_at, chunk[-1].pk
        rest = runs.filter(created_at__gte=at).exclude(Q(created_at=at, pk__lte=last))


def _records(runs: list[Run]) -> list[Order]:
    items = Approval.objects.filter(run__in=runs).prefetch_related("decisions").defer("search")
    latest = {each.run_id: each for each in items if is_about_an_order(each)}
    replaced = set(Run.objects.filter(replaces__in=runs).values_list("replaces", flat=True))
    records = []
    for run in runs:
        if record := record_of(run, run.created_at):
            record.in_history &= run.pk not in replaced
            _tell_outcome(record, run, latest.get(run.pk))
            records.append(record)
    return records


def _tell_outcome(record: Order, run: Run, item: Approval | None) -> None:
    if item:
        record.verdict, record.outcome = "review", Outcome.HELD
    elif run.status == Run.Status.DONE:
        record.verdict, record.outcome = "pass", Outcome.PASSED
    if item and item.status == Approval.Status.DECIDED and item.backers and not item.undo_until:
        vars(record).update(decided_by(item.backers[0], item.closed_at))
    elif run.status == Run.Status.CANCELLED:
        record.outcome = Outcome.CANCELLED
    record.judged_at = run.created_at if record.verdict else None
