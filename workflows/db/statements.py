"""Sends the few statements that every run or request needs straight to the database's driver.

Django's cursor costs more than such a statement does. On PostgreSQL it also writes the values into
the text, so that the server plans each one anew.
"""

import functools
import itertools
import re
import time
from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from django.db import DEFAULT_DB_ALIAS, connections

# The most parameters that PostgreSQL's protocol allows in one statement.
MOST_VALUES = 65_535
# A kept plan tries each value of a list on each row, where a fresh one would hash them.
MOST_VALUES_TO_PREPARE = 300
MOST_PREPARED = 300
PREPARE_AFTER = 2
# A plan that suited a small table would outlive its growth until the table is next analysed.
KEEP_SECONDS = 10

_planned_at = WeakKeyDictionary[Any, float]()


class Result(NamedTuple):
    rows: list[Any]
    # How many rows it changed.
    changed: int


def database() -> Any:
    """This thread's connection. Look it up once, as each use of `django.db.connection` does."""
    return connections[DEFAULT_DB_ALIAS]


def execute(db: Any, text: str, values: Sequence[Any] = ()) -> Result:
    """`text` has %s for each value. Errors are Django's, and spoil an open transaction."""
    db.validate_no_broken_transaction()
    try:
        if db.queries_logged or db.execute_wrappers or len(values) > MOST_VALUES:
            with db.cursor() as cursor:
                cursor.execute(text, values)
                return Result(cursor.fetchall() if cursor.description else [], cursor.rowcount)
        db.close_if_health_check_failed()
        if db.connection is None or db.closed_in_transaction:
            db.ensure_connection()
        with db.wrap_database_errors:
            if db.vendor == "postgresql":
                return _on_postgres(db, text, values)
            cursor = db.connection.execute(_with_marks(text, "?"), values)
            return Result(cursor.fetchall(), cursor.rowcount)
    except Exception:
        db.needs_rollback = db.in_atomic_block
        raise


def is_direct(db: Any) -> bool:
    """Whether we talk to PostgreSQL itself. Through a pooler, prepared statements are unsafe.

    A pooler gives itself away by greeting its client with a made-up process id.
    """
    with db.cursor() as cursor:
        (serving,) = cursor.execute("SELECT pg_backend_pid()").fetchone()
    return bool(serving == db.connection.info.backend_pid)


def _on_postgres(db: Any, text: str, values: Sequence[Any]) -> Result:
    driver = db.connection
    if driver not in _planned_at:
        driver.prepare_threshold = PREPARE_AFTER if is_direct(db) else None
        driver.prepared_max = MOST_PREPARED
        _planned_at[driver] = time.monotonic()
    elif time.monotonic() - _planned_at[driver] > KEEP_SECONDS:
        driver.execute("DISCARD PLANS")
        _planned_at[driver] = time.monotonic()
    cursor = db.Database.RawCursor(driver)
    prepare = False if len(values) > MOST_VALUES_TO_PREPARE else None
    cursor.execute(_with_marks(text, "${}"), values, prepare=prepare)
    return Result(cursor.fetchall() if cursor.pgresult.nfields else [], cursor.rowcount)


@functools.lru_cache(MOST_PREPARED)
def _with_marks(text: str, mark: str) -> str:
    """The statement with the driver's own marks for values. Their numbers go in place of {}."""
    numbers = itertools.count(1)
    return re.sub(
        "%[s%]", lambda found: "%" if found[0] == "%%" else mark.format(next(numbers)), text
    )
