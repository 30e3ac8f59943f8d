"""The statements that go with every checkpoint. They are SQL for speed, as in `checkpoints.sql`."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from django.db import connection, models, transaction

from workflows.checkpoints import sql as checkpoint_sql
from workflows.checkpoints.sql import Rows
from workflows.db import writes
from workflows.db.statements import database, execute
from workflows.db.writes import Insert
from workflows.engine.exceptions import LeaseLost
from workflows.engine.leases import Lease
from workflows.models import Run, Step, StreamPart

HOLDS = f"SELECT 1 FROM {Run._meta.db_table} WHERE id = %s AND lease_token = %s"
REPLACE_STEP = "(id) DO UPDATE SET " + ", ".join(
    f"{each.column} = excluded.{each.column}"
    for each in Step._meta.concrete_fields
    if each.name not in ("id", "run")
)


def holds(lease: Lease) -> bool:
    return bool(execute(database(), HOLDS, [lease.run.pk.hex, lease.token.hex]).rows)


def write(
    lease: Lease,
    fields: Mapping[str, Any],
    rows: Rows,
    steps: Sequence[Step],
    stream: Sequence[StreamPart],
) -> str:
    """Save all of this or none, and return the run's status. Raises `LeaseLost`.

    Updating the run's `fields` is the fence. It holds the row until we commit, and matches nothing
    once another worker has the run.
    """
    db, ours = database(), {"pk": lease.run.pk, "lease_token": lease.token}
    update, values = writes.updating(db, Run, ours, fields)
    inserts = [each for each in checkpoint_sql.saving(db, lease.run.pk, rows) if each.rows]
    inserts += [writes.inserting(db, steps, REPLACE_STEP)] if steps else []
    inserts += [writes.inserting(db, stream, "DO NOTHING")] if stream else []
    send = _in_one_trip if db.vendor == "postgresql" else _one_by_one
    if found := send(db, f"{update} RETURNING status", values, inserts):
        return str(found[0][0])
    raise LeaseLost("Another worker has the run.")


def _one_by_one(db: Any, update: str, values: list[Any], inserts: list[Insert]) -> list[Any]:
    with transaction.atomic(savepoint=False):
        if found := execute(db, update, values).rows:
            writes.send(db, inserts)
    return found


def _in_one_trip(db: Any, update: str, values: list[Any], inserts: list[Insert]) -> list[Any]:
    """Commit in one statement, so that a worker that freezes cannot leave a transaction open."""
    parts = [f"ours AS ({update})"]
    for number, insert in enumerate(inserts):
        marks = ", ".join([_typed_marks(insert.model, insert.columns), *insert.marks[1:]])
        source = f"SELECT * FROM (VALUES {marks}) AS given WHERE EXISTS (SELECT FROM ours)"
        parts.append(f"insert_{number} AS ({insert.sql(source)})")
    given = [value for insert in inserts for value in insert.values]
    return execute(db, f"WITH {', '.join(parts)} SELECT status FROM ours", values + given).rows


@functools.cache
def _typed_marks(model: type[models.Model], columns: tuple[str, ...]) -> str:
    """Placeholders with casts, as PostgreSQL types all rows by the first. No cast has a length."""
    types = {field.attname: field.db_type(connection) for field in model._meta.concrete_fields}
    return f"({', '.join('%s::' + str(types[name]).partition('(')[0] for name in columns)})"
