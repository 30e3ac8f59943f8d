"""Records what happens to runs. Items are recorded by `approvals.inbox.events`."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.dispatch import receiver

from approvals.audit.trail import append, entry, record
from approvals.models import Approval
from workflows import signals
from workflows.db.compiled import compiled
from workflows.db.user_model import User
from workflows.models import Pause, Run

# The events of items already say when a run waits, and when it is queued again. An erasure has an
# entry of its own.
ROUTINE = {Run.Status.QUEUED, Run.Status.WAITING, "erased"}


@receiver(signals.runs_started)
def record_starts(runs: list[Run], actor: User | None, **kwargs: Any) -> None:
    append([entry("run.started", actor, run=run, data=_given(run)) for run in runs])


def _given(run: Run) -> dict[str, Any]:
    replaces = {"replaces": run.replaces_id} if run.replaces_id else {}
    return {"key": run.key, "input": run.input, **replaces}


@receiver(signals.run_changed)
def record_change(run: Run, event: str, actor: User | None, note: str, **kwargs: Any) -> None:
    if event not in ROUTINE:
        given = {"input": run.next_input} if event == "continued" else {}
        record(f"run.{event}", actor, run=run, data={"note": note} if note else given)


@receiver(signals.answer_consumed)
def record_consumption(pause: Pause, **kwargs: Any) -> None:
    [(item, workflow)] = _item_of(pause_id=pause.pk)
    record("answer.consumed", run_id=pause.run_id, workflow=workflow, approval_id=item)


@compiled
def _item_of(*, pause_id: int) -> QuerySet[Approval, tuple[UUID, str]]:
    return Approval.objects.filter(pause=pause_id).order_by().values_list("pk", "workflow")
