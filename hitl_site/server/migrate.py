"""Brings the database's tables up to date, one process at a time."""

import contextlib
from collections.abc import Iterator

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.files import locks
from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import DatabaseError, OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

ADVISORY_LOCK = int.from_bytes(b"hitldesk")


def prepare_database(*, migrate_postgres: bool) -> None:
    with schema_lock():
        if not _is_behind():
            return
        if connection.vendor != "sqlite" and not migrate_postgres:
            raise ImproperlyConfigured(
                "The database's tables are missing or out of date. Run `hitl migrate` first."
            )
        call_command(migrate.Command(), interactive=False, verbosity=0)


def schema_lock() -> contextlib.AbstractContextManager[None]:
    """Let one process at a time migrate. The lock ends with its process, even in a crash."""
    return _file_lock() if connection.vendor == "sqlite" else _advisory_lock()


def _is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@contextlib.contextmanager
def _file_lock() -> Iterator[None]:
    try:
        file = (settings.HITL_DATA_DIR / "schema.lock").open("ab")
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot write {error.filename}: {error.strerror}.") from None
    with file:
        locks.lock(file, locks.LOCK_EX)
        try:
            # Connect inside the lock: two processes that switch a new file to WAL fail, and do not
            # wait.
            connection.ensure_connection()
        except DatabaseError as error:
            raise OperationalError(f"{connection.settings_dict['NAME']}: {error}") from None
        yield


@contextlib.contextmanager
def _advisory_lock() -> Iterator[None]:
    # Outside the pool, which would keep trying and then report a time-out in place of the cause.
    with connection.wrap_database_errors:
        holder = connection.Database.connect(  # type: ignore[attr-defined]
            **{**connection.get_connection_params(), "autocommit": False}
        )
    with contextlib.closing(holder):
        # Held by a transaction, so that it works through a transaction pooler too.
        with connection.wrap_database_errors:
            holder.execute("SELECT pg_advisory_xact_lock(%s)", [ADVISORY_LOCK])
        yield
