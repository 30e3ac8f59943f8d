"""The statements that go with every checkpoint. They are SQL for the reason given in `store`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, DataError, connection, connections, models, transaction

from workflows.checkpoints import store
from workflows.checkpoints.store import Rows, Statement
from workflows.engine.halts import LeaseLost
from workflows.engine.leases import Lease
from workflows.models import Run, Step

RUNS, STEPS = Run._meta.db_table, Step._meta.db_table
DIVISION_BY_ZERO = "22012"
OURS = "id = %s AND lease_token = %s"
STEP_FIELDS = [field.attname for field in Step._meta.concrete_fields]


def holds(lease: Lease) -> bool:
    return bool(store.execute(f"SELECT 1 FROM {RUNS} WHERE {OURS}", _key(lease)))


def write(lease: Lease, fields: Mapping[str, Any], rows: Rows, steps: Sequence[Step]) -> str:
    """Save all of this or none, and return the run's status. Raises `LeaseLost`.

    Updating the run's `fields` is the fence. It holds the row until we commit, and matches nothing
    once another worker has the run.
    """
    assignments = ", ".join(f'"{name}" = %s' for name in fields)
    update = f"UPDATE {RUNS} SET {assignments} WHERE {OURS} RETURNING status"
    values = [*_prepared(Run, fields.items()), *_key(lease)]
    inserts = [*store.saving(lease.run.pk, rows), *_saving(steps)]
    send = _in_one_trip if connection.vendor == "postgresql" else _one_by_one
    if status := send(update, values, inserts):
        return status
    raise LeaseLost("Another worker has the run.")


def _one_by_one(update: str, values: list[Any], inserts: list[Statement]) -> str | None:
    with transaction.atomic(savepoint=False):
        if not (found := store.execute(update, values)):
            return None
        for statement in inserts:
            store.execute(*statement)
    return str(found[0][0])


def _in_one_trip(update: str, values: list[Any], inserts: list[Statement]) -> str | None:
    """PostgreSQL runs the statements of one message as one transaction, which no frozen worker can
    hold open. If the update matches no row, the division fails, and the inserts never run.
    """
    guard = f"WITH ours AS ({update}) SELECT min(status), 1 / count(*) FROM ours"
    script = "; ".join([guard, *(sql for sql, _ in inserts)])
    try:
        found = store.execute(script, values + [each for _, given in inserts for each in given])
    except DataError as error:
        if getattr(error.__cause__, "sqlstate", None) == DIVISION_BY_ZERO:
            return None
        raise
    return str(found[0][0])


def _saving(steps: Sequence[Step]) -> Iterator[Statement]:
    return store.inserting(
        f"{STEPS} ({', '.join(STEP_FIELDS)})",
        [_prepared(Step, ((name, getattr(step, name)) for name in STEP_FIELDS)) for step in steps],
        "(id) DO UPDATE SET "
        + ", ".join(f"{name} = excluded.{name}" for name in STEP_FIELDS if name != "id"),
    )


def _key(lease: Lease) -> list[str]:
    return [lease.run.pk.hex, lease.token.hex]


def _prepared(model: type[models.Model], values: Iterable[tuple[str, Any]]) -> list[Any]:
    database, field = connections[DEFAULT_DB_ALIAS], model._meta.get_field
    return [field(name).get_db_prep_save(value, database) for name, value in values]  # type: ignore[union-attr]
