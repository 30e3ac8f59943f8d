"""Lets PostgreSQL keep the plans of the few statements that every run or request needs.

Django writes values into the text of a statement, so the server plans each one anew. That takes it
about as long as running it.
"""

import contextlib
import time
from collections.abc import Iterator, Sized
from typing import Any
from weakref import WeakKeyDictionary

from django.db import DEFAULT_DB_ALIAS, connections

# The most parameters that PostgreSQL's protocol allows in one statement.
MOST_VALUES = 65_535
# A kept plan tries each value of a list on each row, where a fresh one would hash them.
MOST_VALUES_TO_PREPARE = 100
PREPARE_AFTER = 2
# A plan that suited a small table would outlive its growth until the table is next analysed.
KEEP_SECONDS = 10

_planned_at = WeakKeyDictionary[Any, float]()


@contextlib.contextmanager
def kept(values: Sized) -> Iterator[Any]:
    """Send `values` apart from the statement's text, so that psycopg prepares it if it recurs."""
    connection: Any = connections[DEFAULT_DB_ALIAS]
    # Django's log of queries would miss the text of a prepared one.
    if connection.vendor != "postgresql" or len(values) > MOST_VALUES or connection.queries_logged:
        yield connection
        return
    connection.ensure_connection()
    driver = connection.connection
    if driver not in _planned_at:
        driver.prepare_threshold = PREPARE_AFTER if is_direct(connection) else None
        _planned_at[driver] = time.monotonic()
    elif time.monotonic() - _planned_at[driver] > KEEP_SECONDS:
        with connection.cursor() as cursor:
            cursor.execute("DISCARD PLANS")
        _planned_at[driver] = time.monotonic()
    usual = driver.cursor_factory, driver.prepare_threshold
    driver.cursor_factory = connection.Database.Cursor
    if len(values) > MOST_VALUES_TO_PREPARE:
        driver.prepare_threshold = None
    try:
        yield connection
    finally:
        driver.cursor_factory, driver.prepare_threshold = usual


def is_direct(connection: Any) -> bool:
    """Whether we talk to PostgreSQL itself. Through a pooler, prepared statements are unsafe.

    A pooler gives itself away by greeting its client with a made-up process id.
    """
    with connection.cursor() as cursor:
        (serving,) = cursor.execute("SELECT pg_backend_pid()").fetchone()
    return bool(serving == connection.connection.info.backend_pid)
