"""Plain INSERT and UPDATE statements for models' rows. They send no model signals."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from django.db import DEFAULT_DB_ALIAS, models

from workflows.db.statements import database, execute

VALUES_A_STATEMENT = 5000
# The drivers take these as they are.
PLAIN = {
    models.CharField: str,
    models.TextField: str,
    models.BooleanField: bool,
    models.FloatField: float,
    models.BigIntegerField: int,
    models.PositiveIntegerField: int,
    models.PositiveBigIntegerField: int,
    models.PositiveSmallIntegerField: int,
}

Model = type[models.Model]


class Insert(NamedTuple):
    model: Model
    columns: tuple[str, ...]
    # As the driver takes them.
    rows: Sequence[Sequence[Any]]
    on_conflict: str = ""

    @property
    def values(self) -> list[Any]:
        return [value for row in self.rows for value in row]

    @property
    def marks(self) -> list[str]:
        return [f"({', '.join(['%s'] * len(self.columns))})"] * len(self.rows)

    def sql(self, source: str = "") -> str:
        source = source or f"VALUES {', '.join(self.marks)}"
        clash = f" ON CONFLICT {self.on_conflict}" if self.on_conflict else ""
        return f"INSERT INTO {_target(self.model, self.columns)} {source}{clash}"

    def parts(self) -> Iterator["Insert"]:
        most = VALUES_A_STATEMENT // len(self.columns)
        for start in range(0, len(self.rows), most):
            yield self._replace(rows=self.rows[start : start + most])


def send(db: Any, inserts: Iterable[Insert]) -> None:
    """Call it in a transaction. PostgreSQL gets small ones in one trip, so in no given order."""
    parts = [part for each in inserts for part in each.parts()]
    values = [part.values for part in parts]
    if db.vendor == "postgresql" and len(parts) > 1 and sum(map(len, values)) < VALUES_A_STATEMENT:
        others = ", ".join(f"insert_{n} AS ({each.sql()})" for n, each in enumerate(parts[1:]))
        joined = [value for each in [*values[1:], values[0]] for value in each]
        execute(db, f"WITH {others} {parts[0].sql()}", joined)
    else:
        for part, own in zip(parts, values, strict=True):
            execute(db, part.sql(), own)


def inserting(db: Any, objects: Sequence[models.Model], on_conflict: str = "") -> Insert:
    """For objects of one model."""
    model = type(objects[0])
    fields = _fields(model, with_key=objects[0].pk is not None)
    rows = [[_stored(db, f, f.pre_save(each, True)) for f in fields] for each in objects]
    for each in objects:
        each._state.adding, each._state.db = False, DEFAULT_DB_ALIAS
    return Insert(model, tuple(field.column for field in fields), rows, on_conflict)


def insert(objects: Sequence[models.Model], on_conflict: str = "") -> None:
    """Like `bulk_create`, but it does not read back generated keys."""
    db = database()
    send(db, [inserting(db, objects, on_conflict)])


def save(row: models.Model) -> None:
    """Like `row.save()`."""
    if row._state.adding or row.pk is None:
        db = database()
        new, key = inserting(db, [row]), row._meta.pk.column
        returning = f' RETURNING "{key}"' if row.pk is None else ""
        if made := execute(db, new.sql() + returning, new.values).rows:
            row.pk = made[0][0]
        return
    names = [each.attname for each in _fields(type(row), with_key=False)]
    update(
        type(row), {"pk": row.pk}, **{name: vars(row)[name] for name in names if name in vars(row)}
    )


def update(model: Model, where: Mapping[str, Any], /, **values: Any) -> int:
    """Set `values` in the rows whose fields equal `where`, or are among its lists. Counts them."""
    db = database()
    text, given = updating(db, model, where, values)
    return execute(db, text, given).changed


def updating(
    db: Any, model: Model, where: Mapping[str, Any], values: Mapping[str, Any]
) -> tuple[str, list[Any]]:
    fields = _by_name(model)
    given = [_stored(db, fields[name], value) for name, value in values.items()]
    tests = []
    for name, wanted in where.items():
        options = wanted if isinstance(wanted, list) else [wanted]
        given += [_stored(db, fields[name], each) for each in options]
        tests.append(f'"{fields[name].column}" IN ({", ".join(["%s"] * len(options)) or "NULL"})')
    changes = ", ".join([f'"{fields[name].column}" = %s' for name in values])
    return f'UPDATE "{model._meta.db_table}" SET {changes} WHERE {" AND ".join(tests)}', given


def _stored(db: Any, field: Any, value: Any) -> Any:
    if value is None or type(value) is PLAIN.get(type(field)):
        return value
    return field.get_db_prep_save(value, db)


@functools.cache
def _fields(model: Model, *, with_key: bool) -> tuple[Any, ...]:
    return tuple(each for each in model._meta.local_fields if with_key or not each.primary_key)


@functools.cache
def _by_name(model: Model) -> dict[str, Any]:
    fields = model._meta.local_fields
    return {"pk": model._meta.pk} | {name: f for f in fields for name in (f.name, f.attname)}


@functools.cache
def _target(model: Model, columns: tuple[str, ...]) -> str:
    names = ", ".join(f'"{name}"' for name in columns)
    return f'"{model._meta.db_table}" ({names})'
