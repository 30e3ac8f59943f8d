"""Lets PostgreSQL keep the plans of the few statements that every run or request needs.

Django writes values into the text of a statement, so the server plans each one anew. That takes it
about as long as running it.
"""

import contextlib
from collections.abc import Iterator, Sized
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

# A longer statement seldom comes twice, and the protocol carries at most 65,535 values.
MOST_VALUES = 500


@contextlib.contextmanager
def kept(values: Sized) -> Iterator[Any]:
    """The connection, set to send `values` apart. psycopg prepares a statement that recurs so."""
    connection: Any = connections[DEFAULT_DB_ALIAS]
    # Django's log of queries would miss the text of a prepared one.
    if connection.vendor != "postgresql" or len(values) > MOST_VALUES or connection.queries_logged:
        yield connection
        return
    connection.ensure_connection()
    driver = connection.connection
    usual, driver.cursor_factory = driver.cursor_factory, connection.Database.Cursor
    try:
        yield connection
    finally:
        driver.cursor_factory = usual
