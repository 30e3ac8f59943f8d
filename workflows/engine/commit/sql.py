"""The statements that go with every checkpoint. They are SQL for speed, as in `checkpoints.sql`."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections, models, transaction

from workflows.checkpoints import sql as checkpoint_sql
from workflows.checkpoints.sql import Insert, Rows
from workflows.engine.exceptions import LeaseLost
from workflows.engine.leases import Lease
from workflows.models import Run, Step

RUNS = Run._meta.db_table
OURS = "id = %s AND lease_token = %s"
STEP_FIELDS = tuple(field.attname for field in Step._meta.concrete_fields)
REPLACE_STEP = "(id) DO UPDATE SET " + ", ".join(
    f"{name} = excluded.{name}" for name in STEP_FIELDS if name != "id"
)


def holds(lease: Lease) -> bool:
    return bool(checkpoint_sql.execute(f"SELECT 1 FROM {RUNS} WHERE {OURS}", _key(lease)))


def write(lease: Lease, fields: Mapping[str, Any], rows: Rows, steps: Sequence[Step]) -> str:
    """Save all of this or none, and return the run's status. Raises `LeaseLost`.

    Updating the run's `fields` is the fence. It holds the row until we commit, and matches nothing
    once another worker has the run.
    """
    assignments = ", ".join(f'"{name}" = %s' for name in fields)
    update = f"UPDATE {RUNS} SET {assignments} WHERE {OURS} RETURNING status"
    values = [*_prepared(Run, fields.items()), *_key(lease)]
    inserts = [
        each for each in (*checkpoint_sql.saving(lease.run.pk, rows), _saving(steps)) if each.rows
    ]
    send = _in_one_trip if connection.vendor == "postgresql" else _one_by_one
    if found := send(update, values, inserts):
        return str(found[0][0])
    raise LeaseLost("Another worker has the run.")


def _one_by_one(update: str, values: list[Any], inserts: list[Insert]) -> list[Any]:
    with transaction.atomic(savepoint=False):
        if found := checkpoint_sql.execute(update, values):
            for insert in inserts:
                insert.execute()
    return found


def _in_one_trip(update: str, values: list[Any], inserts: list[Insert]) -> list[Any]:
    """Commit in one statement, so that a worker that freezes cannot leave a transaction open."""
    parts = [f"ours AS ({update})"]
    for number, insert in enumerate(inserts):
        marks = ", ".join([_typed_marks(insert.model, insert.columns), *insert.marks[1:]])
        source = f"SELECT * FROM (VALUES {marks}) AS given WHERE EXISTS (SELECT FROM ours)"
        parts.append(f"insert_{number} AS ({insert.sql(source)})")
    given = [value for insert in inserts for value in insert.values]
    return checkpoint_sql.execute(
        f"WITH {', '.join(parts)} SELECT status FROM ours", values + given
    )


@functools.cache
def _typed_marks(model: type[models.Model], columns: tuple[str, ...]) -> str:
    """Placeholders with casts, as PostgreSQL types all rows by the first. No cast has a length."""
    types = {field.attname: field.db_type(connection) for field in model._meta.concrete_fields}
    return f"({', '.join('%s::' + str(types[name]).partition('(')[0] for name in columns)})"


def _saving(steps: Sequence[Step]) -> Insert:
    rows = [_prepared(Step, ((name, getattr(s, name)) for name in STEP_FIELDS)) for s in steps]
    return Insert(Step, STEP_FIELDS, rows, REPLACE_STEP)


def _key(lease: Lease) -> list[str]:
    return [lease.run.pk.hex, lease.token.hex]


def _prepared(model: type[models.Model], values: Iterable[tuple[str, Any]]) -> list[Any]:
    database, field = connections[DEFAULT_DB_ALIAS], model._meta.get_field
    return [field(name).get_db_prep_save(value, database) for name, value in values]  # type: ignore[union-attr]
