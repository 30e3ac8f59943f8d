"""Collects what an attempt writes, and commits it only while the attempt holds the lease."""

import asyncio
import contextlib
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from workflows import conf, pubsub, signals
from workflows.checkpoints.sql import Rows
from workflows.db import clock, commits, disk, writes
from workflows.db import threads as db_threads
from workflows.db.threads import Share
from workflows.engine.commit import sql as commit_sql
from workflows.engine.exceptions import Failed, Halt, LeaseLost, Released, explain
from workflows.engine.leases import Lease
from workflows.engine.step_tracker import StepTracker
from workflows.langgraph_internals import RunControl
from workflows.models import Pause, Run, Step, StreamPart
from workflows.runs import stop_messages

# How long an entry waits for the checkpoint, or the attempt's end, that should follow it at once.
LINGER_SECONDS = 0.05


@dataclass
class Entry:
    rows: Rows = field(default_factory=Rows)
    consumed: list[Pause] = field(default_factory=list)
    # Their answers are about to be sent to a remote graph.
    leaving: list[Pause] = field(default_factory=list)
    # Values to save in the run's row.
    fields: dict[str, Any] = field(default_factory=dict)
    stream: list[StreamPart] = field(default_factory=list)

    def add(self, later: "Entry") -> None:
        self.rows.add(later.rows)
        self.consumed += later.consumed
        self.leaving += later.leaving
        self.fields |= later.fields
        self.stream += later.stream


class CommitBuffer:
    """Entries are committed in order. Those that queue up behind a commit share the next one."""

    def __init__(self, lease: Lease) -> None:
        self.control = RunControl()
        self.tracker = StepTracker(lease.run, self.require_go_ahead, lease.pauses)
        self.halt: Halt | None = None
        self.stored_blobs: set[bytes] = set()
        self._lease = lease
        self._cancelled = False
        # Set once an entry was refused. What follows it would rest on rows that are not there.
        self.has_gap = False
        # Set once a checkpoint lingers because no step seemed to follow it.
        self.expects_end = False
        self._pending: Entry | None = None
        self._lock = threading.Lock()
        self._committing = threading.RLock()

    def stop(self, halt: Halt) -> Halt:
        """From now on no task starts and no entry is taken. The first reason stands."""
        if self.halt is None or isinstance(halt, LeaseLost):
            self.halt = halt
        self.control.request_drain()
        return self.halt

    def require_go_ahead(self) -> None:
        if self.halt:
            raise self.halt
        # Draining stops a graph between steps, but not between the `@task`s of one node.
        if self._cancelled:
            raise Released("The run was cancelled.")

    def require_lease(self) -> None:
        """Raise `LeaseLost` if another worker has had the run since. Runs on a database thread."""
        if not commit_sql.holds(self._lease):
            raise self.stop(LeaseLost("Another worker has the run."))

    def add(self, entry: Entry, *, linger: bool = False) -> Future[None]:
        """Queue an entry. With `linger` it waits a moment, to share the next one's commit."""
        with self._lock:
            if self.halt:
                raise self.halt
            is_first = self._pending is None
            pending = self._pending = self._pending or Entry()
            pending.add(entry)
        if not (linger and (loop := asyncio._get_running_loop())):
            return self.submit()
        if is_first:
            loop.call_later(LINGER_SECONDS, self._flush_if_left, pending)
        return db_threads.done()

    def _flush_if_left(self, entry: Entry) -> None:
        if self._pending is entry:
            self.submit()

    def submit(self) -> Future[None]:
        """Have all that is queued committed."""
        return db_threads.submit(self.flush, share=Share("step", self.flush_as_part))

    def flush_as_part(self, ending: contextlib.ExitStack, final: bool = False) -> None:
        """Like `flush`, inside a shared commit. If that fails, the entry is queued again."""
        if not self._committing.acquire(timeout=db_threads.LOCK_SECONDS):
            raise TimeoutError
        ending.callback(self._committing.release)
        if taken := self._take(final):
            entry, steps = taken

            def follow(failure: object, *details: object) -> None:
                if failure:
                    self._put_back(entry, steps)
                else:
                    self.stored_blobs.update(entry.rows.blobs)

            ending.push(follow)
            self._commit(entry, steps)

    def flush(self, final: bool = False) -> None:
        """Runs on a database thread. `final` also writes steps that no entry has carried yet."""
        with self._committing:
            if not (taken := self._take(final)):
                return
            entry, steps = taken
            try:
                db_threads.patiently(conf.LEASE_SECONDS.value, self._commit, entry, steps)
            except LeaseLost as lost:
                raise self.stop(lost) from None
            except db_threads.UNREACHABLE as error:
                if not disk.lacks_room(error):
                    raise self.stop(LeaseLost(type(error).__name__)) from error
                is_large = sum(map(len, entry.rows.blobs.values())) > disk.LEAST_FREE_BYTES
                self._put_back(entry, steps)
                if is_large:
                    raise disk.TooLargeToFit(*error.args) from error.__cause__
                raise
            except Exception as error:
                self.has_gap = True
                self.halt = Failed(stop_messages.UNSTORABLE_STATE % {"error": explain(error)})
                raise self.stop(self.halt) from error
            self.stored_blobs.update(entry.rows.blobs)

    def _take(self, final: bool) -> tuple[Entry, list[Step]] | None:
        with self._lock:
            entry, self._pending = self._pending, None
        if isinstance(self.halt, LeaseLost):
            raise self.halt
        if self.has_gap or (entry is None and not (final and self.tracker.has_news)):
            return None
        return entry or Entry(), self.tracker.take_steps()

    def _put_back(self, entry: Entry, steps: list[Step]) -> None:
        """Keep it for the next flush, ahead of what has come since."""
        self.tracker.put_back(steps)
        with self._lock:
            entry.add(self._pending or Entry())
            self._pending = entry

    def _commit(self, entry: Entry, steps: list[Step]) -> None:
        rows = entry.rows
        new = {key: data for key, data in rows.blobs.items() if key not in self.stored_blobs}
        rows = Rows(rows.checkpoints, rows.writes, new)
        is_one_trip = not (entry.consumed or entry.leaving or commits.under_way())
        with commits.labelled("step") if is_one_trip else commits.leased("step"):
            # Totals are absolute, so that a commit is safe to repeat.
            fields = self.tracker.totals | entry.fields
            status = commit_sql.write(self._lease, fields, rows, steps, entry.stream)
            for pause in entry.consumed:
                self._consume(pause)
            for pause in entry.leaving:
                attempt = self._lease.run.attempts + 1
                writes.update(Pause, {"pk": pause.pk}, consumed_in_attempt=attempt)
        if status != Run.Status.RUNNING:
            self._cancelled = True
            self.control.request_drain()
        pubsub.publish(pubsub.run_topic(self._lease.run.pk))

    def _consume(self, pause: Pause) -> None:
        # A cancelled pause too: if the graph took the answer first, the record must say so.
        if writes.update(
            Pause,
            {"pk": pause.pk, "status": ["answered", "cancelled"]},
            status=Pause.Status.CONSUMED,
            consumed_at=clock.now(),
            consumed_in_attempt=self._lease.run.attempts + 1,
        ):
            signals.answer_consumed.send(Pause, pause=pause)
