"""Makes SQLite's writers wait for each other, in a project that has not asked for that.

By default a transaction asks for the write lock only at its first write. If it has read by then
and another process is writing, it cannot wait, and fails with "database is locked".
"""

import contextlib
import time
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from django.db import connection

MODE = "IMMEDIATE"
# SQLite has no queue for its one write lock: whoever waits tries again every 0.1 seconds. With no
# longer gap than that in a long job, a reviewer's decision would wait for the whole of it.
GAP_SECONDS = 0.12
TURN_SECONDS = 0.3

T = TypeVar("T")


def with_gaps(work: Iterable[T]) -> Iterator[T]:
    """For a loop of many short transactions. Others get a turn to write every now and then."""
    began = time.monotonic()
    for each in work:
        if connection.vendor == "sqlite" and time.monotonic() - began > TURN_SECONDS:
            time.sleep(GAP_SECONDS)
            began = time.monotonic()
        yield each


def writers_may_fail() -> bool:
    options = connection.settings_dict["OPTIONS"]
    mode = str(options.get("transaction_mode")).upper()
    return connection.vendor == "sqlite" and mode not in (MODE, "EXCLUSIVE")


def queue_all_writers() -> None:
    """Make every transaction wait its turn. Only for a process of our own, such as the worker."""
    if writers_may_fail():
        connection.settings_dict["OPTIONS"]["transaction_mode"] = MODE
        connection.close()


@contextlib.contextmanager
def writers_queue() -> Iterator[None]:
    """Make the transactions that start inside wait their turn, and leave the project's alone."""
    if not writers_may_fail():
        yield
        return
    database: Any = connection
    database.ensure_connection()  # Connecting would set the mode again.
    usual, database.transaction_mode = database.transaction_mode, MODE
    try:
        yield
    finally:
        database.transaction_mode = usual
