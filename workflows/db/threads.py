"""The few threads on which workers and the checkpointer use the database.

LangGraph calls a checkpointer from new threads in every run, and Django would open a connection
for each of them. What several runs have to save at one moment shares a commit.
"""

import asyncio
import contextlib
import select
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple, TypeVar

from django.db import InterfaceError, OperationalError, connection

from workflows import conf
from workflows.db import baton, commits, disk
from workflows.lib.current_run import current_run
from workflows.lib.turns import Turns

T = TypeVar("T")
UNREACHABLE = (OperationalError, InterfaceError)
POSTGRES_THREADS = 4
HEAD_START_SECONDS = 0.02
ROOM_SECONDS = 1
# Jobs that share a commit wait no longer for a lock, as one run must not hold up the others.
LOCK_SECONDS = 0.25


class Share(NamedTuple):
    """How a job is done as a part of a commit, which it shares with the others that are waiting."""

    label: commits.Label
    # It is given a stack, which is unwound once that commit has been made or has failed.
    part: Callable[[contextlib.ExitStack], Any]
    # Whether to use `part` even when no other job waits.
    always: bool = False


class Job(NamedTuple):
    future: Future[Any]
    function: Callable[[], Any]
    # Whether it is tried again on a full disk.
    waits_for_room: bool
    share: Share | None


_jobs = Turns[Job](HEAD_START_SECONDS)
_threads: list[threading.Thread] = []
_lock = threading.Lock()


def submit(function: Callable[..., T], *args: Any, share: Share | None = None) -> Future[T]:
    """A job for a run is tried again while the disk is full, so it must be one transaction.

    If a shared commit fails, whoever's fault that is, each of its jobs is done by `function`.
    """
    future: Future[T] = Future()
    _queue(Job(future, partial(function, *args), current_run.get() is not None, share))
    return future


def submit_sharing(label: commits.Label, function: Callable[..., T], *args: Any) -> Future[T]:
    """For a `function` that changes nothing but the database, and can be a part as it is."""
    share = Share(label, lambda ending: function(*args))
    return submit(_patient_in_a_run(function), *args, share=share)


def _queue(job: Job) -> None:
    with _lock:
        if not _threads:
            _start()
        _jobs.put(job)


def done() -> Future[None]:
    """For a caller that expects a job, when there is nothing to wait for."""
    future: Future[None] = Future()
    future.set_result(None)
    return future


def call(function: Callable[..., T], *args: Any) -> T:
    """For a run, this rides out a restart of the database, so `function` must be safe to repeat."""
    return submit(_patient_in_a_run(function), *args).result()


async def acall(function: Callable[..., T], *args: Any) -> T:
    return await result(submit(_patient_in_a_run(function), *args))


def _patient_in_a_run(function: Callable[..., T]) -> Callable[..., T]:
    """Else a read between two steps would fail its run, for an admin to retry."""
    return partial(patiently, conf.LEASE_SECONDS.value, function) if current_run.get() else function


async def result(future: Future[T]) -> T:
    return future.result() if future.done() else await asyncio.wrap_future(future)


def patiently(seconds: float, function: Callable[..., T], *args: Any) -> T:
    """Ride out a restart of the database. `function` must be safe to repeat."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return function(*args)
        except UNREACHABLE as error:
            _disconnect()
            if time.monotonic() > deadline or disk.lacks_room(error):
                raise
            time.sleep(0.2)


def close() -> None:
    """Finish the jobs that are queued, and end the threads with their connections."""
    global _jobs
    with _lock:
        jobs, ending = _jobs, list(_threads)
        _jobs = Turns(HEAD_START_SECONDS)
        _threads.clear()
    jobs.close()
    for thread in ending:
        thread.join()


def _start() -> None:
    # SQLite has one writer at a time, and more threads would only sleep on its lock.
    for _ in range(1 if connection.vendor == "sqlite" else POSTGRES_THREADS):
        _threads.append(threading.Thread(None, _serve, "hitl-database", [_jobs], daemon=True))
        _threads[-1].start()


def _serve(jobs: Turns[Job]) -> None:
    while job := jobs.take():
        if job.share:
            baton.wait_for_graphs()
            _work_together([job, *jobs.take_all(lambda other: other.share)])
        elif _is_wanted(job):
            _work(job)
        del job  # An idle thread must not keep the last run's state alive.
    connection.close()


def _is_wanted(job: Job) -> bool:
    return job.future.running() or job.future.set_running_or_notify_cancel()


def _work_together(jobs: list[Job]) -> None:
    jobs = list(filter(_is_wanted, jobs))
    shares = [job.share for job in jobs if job.share]
    if len(jobs) < 2 and not any(share.always for share in shares):
        for job in jobs:
            _work(job)
        return
    try:
        if _was_hung_up_on():
            _disconnect()
        with (
            contextlib.ExitStack() as ending,
            commits.leased(*(share.label for share in shares), lock_seconds=LOCK_SECONDS),
        ):
            ending.enter_context(baton.holding_graphs())
            results = [share.part(ending) for share in shares]
    except BaseException:
        for job in jobs:
            _queue(job._replace(share=None))
    else:
        for job, result in zip(jobs, results, strict=True):
            job.future.set_result(result)


def _work(job: Job) -> None:
    try:
        if _was_hung_up_on():
            _disconnect()
        job.future.set_result(job.function())
    except BaseException as error:
        if disk.says_full(error) and job.waits_for_room:
            # Not on this thread, which others need for the writes that may still fit.
            again = threading.Timer(ROOM_SECONDS, _queue, [job._replace(share=None)])
            again.daemon = True
            again.start()
        else:
            job.future.set_exception(error)
        if isinstance(error, UNREACHABLE):
            _disconnect()


def _was_hung_up_on() -> bool:
    """Whether the server has closed this thread's idle connection, which is then readable."""
    if connection.vendor != "postgresql" or connection.connection is None:
        return False
    if connection.connection.closed:
        return True
    poll = select.poll()
    poll.register(connection.connection.fileno(), select.POLLIN)
    return bool(poll.poll(0))


def _disconnect() -> None:
    connection.close()
    # The pool's other connections are likely dead too. Unless we have it check them all now, it
    # finds them one by one, and sleeps after each.
    if pool := getattr(connection, "pool", None):
        pool.check()
