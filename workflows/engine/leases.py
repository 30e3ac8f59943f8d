"""One worker per run. Leases follow the database's clock, so machines need not agree on time."""

import logging
import socket
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from os import getpid
from typing import Any
from uuid import UUID, uuid4

from django.db.models import Expression, QuerySet
from django.db.models.functions import Now

from workflows import conf, pubsub
from workflows.db import clock, commits, disk, statements
from workflows.db.compiled import compiled
from workflows.models import Heartbeat, Pause, Run, Step
from workflows.runs import stop_messages, thread_runs
from workflows.runs.further_input import take_next
from workflows.runs.transitions import move, requeue

logger = logging.getLogger(__name__)

# A run under which this many workers have died is a suspect. A worker takes one suspect at a time,
# which tells the run that kills workers from those that were only beside it.
SUSPECT_AFTER = 2
FAIL_AFTER = 5
# A run that freezes every worker for longer than a lease, without killing it, must end too.
MOST_EXCUSED = 20
NO_LEASE: dict[str, Any] = {"lease_token": None, "lease_expires_at": None, "stream": None}
# The same as `_expiry`, given the lease's length as text.
EXPIRY = {
    "postgresql": "statement_timestamp() + %s::text::interval",
    "sqlite": "strftime('%%Y-%%m-%%d %%H:%%M:%%f', 'now', %s)",
}


@dataclass(frozen=True)
class Lease:
    # As it was when claimed.
    run: Run
    token: UUID
    pauses: list[Pause]
    needs_probe: bool

    @property
    def is_suspect(self) -> bool:
        return self.run.recoveries >= SUSPECT_AFTER


def claim(most: int, take_suspect: bool, among: list[UUID] | None = None) -> list[Lease]:
    with commits.leased("claim"):
        runs = _lock_among(take_suspect, ids=among) if among else _lock_due(take_suspect, most)
        spare = [run for run in runs if run.recoveries >= SUSPECT_AFTER][1:]
        runs = [run for run in runs if run not in spare]
        if not runs:
            return []
        token = uuid4()
        _lease(runs, token)
        resumed = [run.pk for run in runs if run.attempts]
        pauses = live_pauses(run_ids=resumed) if resumed else []
        pubsub.publish(pubsub.RUNS, *(pubsub.run_topic(run.pk) for run in runs))
    return [
        Lease(run, token, [each for each in pauses if each.run_id == run.pk], run.needs_probe)
        for run in runs
    ]


def _lease(runs: list[Run], token: UUID) -> None:
    db = statements.database()
    # The next attempt must probe, unless this one comes to rest cleanly and clears the flag.
    text = (
        f"UPDATE {Run._meta.db_table} SET status = 'running', attempts = attempts + 1,"
        " needs_probe = TRUE, status_at = %s, lease_token = %s,"
        f" lease_expires_at = {EXPIRY[db.vendor]} WHERE id IN ({', '.join(['%s'] * len(runs))})"
    )
    now, ids = db.ops.adapt_datetimefield_value(clock.now()), [run.pk.hex for run in runs]
    statements.execute(db, text, [now, token.hex, f"{conf.LEASE_SECONDS.value:f} seconds", *ids])


def _due(take_suspect: bool) -> QuerySet[Run]:
    due = Run.objects.due().order_by("priority", "rank", "status_at")
    return due if take_suspect else due.filter(recoveries__lt=SUSPECT_AFTER)


def any_due(take_suspect: bool) -> bool:
    return bool(_first_due(take_suspect))


@compiled
def _first_due(take_suspect: bool) -> QuerySet[Run, int]:
    return _due(take_suspect).values_list("priority", flat=True)[:1]


@compiled
def _lock_due(take_suspect: bool, most: int) -> QuerySet[Run]:
    return _locking(_due(take_suspect))[:most]


@compiled
def _lock_among(take_suspect: bool, *, ids: list[UUID]) -> QuerySet[Run]:
    return _locking(_due(take_suspect).filter(pk__in=ids))


def _locking(due: QuerySet[Run]) -> QuerySet[Run]:
    return due.defer("input", "state", "traceback").select_for_update(skip_locked=True, no_key=True)


@compiled
def live_pauses(*, run_ids: list[UUID]) -> QuerySet[Pause]:
    return Pause.objects.live().filter(run__in=run_ids).defer("messages", "tools")


def renew(worker: UUID, leases: Collection[Lease]) -> set[tuple[UUID, UUID | None]]:
    """Show that the worker is alive. Returns the runs that it still holds, each with its token."""
    held: set[tuple[UUID, UUID | None]] = set()
    with commits.leased("upkeep"):
        for lease in leases:
            ours = Run.objects.filter(pk=lease.run.pk, lease_token=lease.token)
            if ours.update(lease_expires_at=_expiry()):
                held.add((lease.run.pk, lease.token))
        signs = {"expires_at": _expiry(), "disk": disk.was_short()}
        if not Heartbeat.objects.filter(pk=worker).update(**signs):
            name = f"{socket.gethostname()}:{getpid()}"
            Heartbeat.objects.filter(expires_at__lt=Now()).delete()
            Heartbeat.objects.create(pk=worker, name=name, **signs)
    return held


def sign_off(worker: UUID) -> None:
    Heartbeat.objects.filter(pk=worker).delete()


def sweep() -> None:
    """Take back the runs of workers that have gone silent."""
    expired = Run.objects.filter(lease_expires_at__lt=Now()).order_by()
    for run_id in list(expired.values_list("pk", flat=True)):
        with commits.leased("upkeep"):
            locked = expired.brief().select_for_update(skip_locked=True, no_key=True)
            if run := locked.filter(pk=run_id).first():
                _recover(run)


@commits.leased("upkeep")
def hand_back(lease: Lease) -> None:
    """For a worker that lost a run and lives: it was overloaded, frozen or cut off.

    That was not the run's doing, so it does not count as the death of a worker.
    """
    if not Run.objects.filter(pk=lease.run.pk).exists():
        return
    run = Run.objects.lock(lease.run.pk)
    is_ours = run.lease_token == lease.token
    if is_ours and run.status != Run.Status.RUNNING:
        _recover(run)
    elif run.excused >= MOST_EXCUSED:
        return
    elif is_ours:
        stop_steps(run)
        requeue(run, event="recovered", excused=run.excused + 1, **NO_LEASE)
    elif run.recoveries:
        excuse: dict[str, Any] = {"recoveries": run.recoveries - 1, "excused": run.excused + 1}
        if run.status == Run.Status.FAILED and run.recoveries == FAIL_AFTER:
            requeue(run, event="recovered", error="", **excuse)
        else:
            Run.objects.filter(pk=run.pk).update(**excuse)


def release(run: Run) -> None:
    """Give up the lease, and leave the run's status as it is. The caller holds the run's lock."""
    Run.objects.filter(pk=run.pk).update(**NO_LEASE)
    run.lease_token = None
    thread_runs.follow(run)
    take_next(run)
    pubsub.publish(pubsub.run_topic(run.pk))


def stop_steps(run: Run) -> None:
    running = Step.objects.filter(run=run, status=Step.Status.RUNNING)
    running.update(status=Step.Status.STOPPED, ended_at=clock.now())


def _recover(run: Run) -> None:
    stop_steps(run)
    count = run.recoveries + 1
    if run.status != Run.Status.RUNNING:
        release(run)
    elif count < FAIL_AFTER:
        logger.warning("run=%s lost its worker, and is queued again", run.pk)
        requeue(run, event="recovered", recoveries=count, **NO_LEASE)
    else:
        logger.error("run=%s lost its worker %d times, and has failed", run.pk, count)
        error = stop_messages.WORKER_DIED % {"count": count}
        move(run, Run.Status.FAILED, note=error, error=error, recoveries=count, **NO_LEASE)
        take_next(run)


def _expiry() -> Expression:
    return Now() + timedelta(seconds=conf.LEASE_SECONDS.value)
