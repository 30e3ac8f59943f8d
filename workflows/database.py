"""The few threads on which workers and the checkpointer use the database.

LangGraph calls a checkpointer from new threads in every run, and Django would open a connection
for each of them.
"""

import asyncio
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError, connection

T = TypeVar("T")
Job = tuple[Future[Any], Callable[[], Any]]

UNREACHABLE = (OperationalError, InterfaceError)
POSTGRES_THREADS = 4

_jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
_threads: list[threading.Thread] = []
_lock = threading.Lock()


def submit(function: Callable[..., T], *args: Any) -> Future[T]:
    with _lock:
        # SQLite has one writer at a time, and more threads would only sleep on its lock.
        while len(_threads) < (1 if connection.vendor == "sqlite" else POSTGRES_THREADS):
            _threads.append(threading.Thread(target=_serve, name="hitl-database", daemon=True))
            _threads[-1].start()
        future: Future[T] = Future()
        _jobs.put((future, partial(function, *args)))
    return future


def call(function: Callable[..., T], *args: Any) -> T:
    return submit(function, *args).result()


async def acall(function: Callable[..., T], *args: Any) -> T:
    return await asyncio.wrap_future(submit(function, *args))


def patiently(seconds: float, function: Callable[..., T], *args: Any) -> T:
    """Ride out a restart of the database. `function` must be safe to repeat."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return function(*args)
        except UNREACHABLE:
            connection.close()
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def close() -> None:
    """Finish the jobs that are queued, and end the threads with their connections."""
    with _lock:
        for _ in _threads:
            _jobs.put(None)
        while _threads:
            _threads.pop().join()


def _serve() -> None:
    while job := _jobs.get():
        _work(*job)
        del job  # An idle thread must not keep the last run's state alive.
    connection.close()


def _work(future: Future[Any], function: Callable[[], Any]) -> None:
    if not future.set_running_or_notify_cancel():
        return
    try:
        future.set_result(function())
    except BaseException as error:
        future.set_exception(error)
        if isinstance(error, UNREACHABLE):
            connection.close()
