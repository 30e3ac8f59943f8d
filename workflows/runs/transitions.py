"""The changes of status that services and workers share. The caller holds the run's lock."""

from collections.abc import Collection, Iterable
from typing import Any

from workflows import pubsub, signals
from workflows.db import clock, writes
from workflows.db.user_model import User
from workflows.models import Pause, Run
from workflows.runs import thread_runs


def move(
    run: Run,
    status: Run.Status,
    *,
    event: str | None = None,
    actor: User | None = None,
    note: str = "",
    delayed: bool = False,
    **fields: Any,
) -> None:
    """Set the status and any other `fields`, and tell those who listen."""
    fields |= {
        "seconds_working": run.time_working.total_seconds(),
        "seconds_waiting": run.time_waiting.total_seconds(),
        "status": status,
        "delayed": delayed,
        "status_at": clock.now(),
    }
    for name, value in fields.items():
        setattr(run, name, value)
    writes.update(Run, {"pk": run.pk}, **fields)
    if status in Run.ENDED:
        # Sent before the audit trail is locked. A project's views lock their own rows first and the
        # trail last, and the same order here avoids a deadlock.
        signals.run_ended.send(Run, run=run)
    signals.run_changed.send(Run, run=run, event=event or status.value, actor=actor, note=note)
    thread_runs.follow(run)
    pubsub.publish(pubsub.RUNS, pubsub.run_topic(run.pk))
    if status == Run.Status.QUEUED and not delayed:
        pubsub.wake_workers()
    else:
        pubsub.publish(pubsub.urgent(pubsub.run_topic(run.pk)))


def requeue(run: Run, **changes: Any) -> None:
    """Queue a run that has already started, ahead of any backlog of new ones."""
    move(run, Run.Status.QUEUED, priority=Run.Priority.RESUMED, rank=0, **changes)


def follow_pauses(run: Run, live: Collection[Pause], **changes: Any) -> None:
    """Give a run that no worker holds the status that its live pauses call for."""
    if any(pause.status == Pause.Status.ANSWERED for pause in live):
        requeue(run, **changes)
    elif any(pause.delayed for pause in live):
        requeue(run, delayed=True, **changes)
    else:
        move(run, Run.Status.WAITING if live else Run.Status.DONE, **changes)


def withdraw(pauses: Iterable[Pause], status: Pause.Status = Pause.Status.SUPERSEDED) -> None:
    for pause in pauses:
        pause.status = status
        pause.save(update_fields=["status"])
        signals.pause_withdrawn.send(Pause, pause=pause)
