"""The few threads on which workers and the checkpointer use the database.

LangGraph calls a checkpointer from new threads in every run, and Django would open a connection
for each of them.
"""

import asyncio
import contextlib
import queue
import select
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from django.db import InterfaceError, InternalError, OperationalError, connection, transaction

from workflows import conf
from workflows.db import disk
from workflows.lib.current_run import current_run

T = TypeVar("T")
# The last part says whether the job waits for room on a full disk.
Job = tuple[Future[Any], Callable[[], Any], bool]

UNREACHABLE = (OperationalError, InterfaceError)
POSTGRES_THREADS = 4
IDLE_TOO_LONG = "25P03"
ROOM_SECONDS = 1

_jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
_threads: list[threading.Thread] = []
_lock = threading.Lock()


def submit(function: Callable[..., T], *args: Any) -> Future[T]:
    """A job for a run is tried again while the disk is full, so it must be one transaction."""
    future: Future[T] = Future()
    _queue((future, partial(function, *args), current_run.get() is not None))
    return future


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
    return submit(function, *args).result()


async def acall(function: Callable[..., T], *args: Any) -> T:
    return await result(submit(function, *args))


async def result(future: Future[T]) -> T:
    return future.result() if future.done() else await asyncio.wrap_future(future)


@contextlib.contextmanager
def leased_transaction() -> Iterator[None]:
    """A worker's transaction. PostgreSQL ends it if the worker is silent for a lease.

    A worker that froze or lost its network would otherwise keep its runs locked, and neither a
    sweep nor a decision could reach them.
    """
    try:
        with transaction.atomic():
            if connection.vendor == "postgresql":
                limit = min(int(conf.LEASE_SECONDS.value * 1000) + 1, 2**31 - 1)
                with connection.cursor() as cursor:
                    cursor.execute(f"SET LOCAL idle_in_transaction_session_timeout = {limit}")
            yield
    except InternalError as error:
        if getattr(error.__cause__, "sqlstate", None) == IDLE_TOO_LONG:
            raise OperationalError(*error.args) from error
        raise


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
    with _lock:
        for _ in _threads:
            _jobs.put(None)
        while _threads:
            _threads.pop().join()


def _start() -> None:
    # SQLite has one writer at a time, and more threads would only sleep on its lock.
    for _ in range(1 if connection.vendor == "sqlite" else POSTGRES_THREADS):
        _threads.append(threading.Thread(target=_serve, name="hitl-database", daemon=True))
        _threads[-1].start()


def _serve() -> None:
    while job := _jobs.get():
        _work(*job)
        del job  # An idle thread must not keep the last run's state alive.
    connection.close()


def _work(future: Future[Any], function: Callable[[], Any], waits_for_room: bool) -> None:
    if not (future.running() or future.set_running_or_notify_cancel()):
        return
    try:
        if _was_hung_up_on():
            _disconnect()
        future.set_result(function())
    except BaseException as error:
        if disk.says_full(error) and waits_for_room:
            # Not on this thread, which others need for the writes that may still fit.
            again = threading.Timer(ROOM_SECONDS, _queue, [(future, function, True)])
            again.daemon = True
            again.start()
        else:
            future.set_exception(error)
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
