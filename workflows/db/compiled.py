"""Queries that are turned into SQL once, for the few that every run or request needs.

The ORM takes several times longer to build a small query than the database takes to answer it.
"""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, ParamSpec, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models, transaction
from django.db.models import QuerySet, sql
from django.db.models.expressions import Combinable

from workflows.db import postgres_prepare

P = ParamSpec("P")
T = TypeVar("T")
Row = TypeVar("Row")

MOST_SHAPES = 512

Lengths = tuple[tuple[str, int | None], ...]


class Place(NamedTuple):
    name: str
    position: int | None = None


class Slot(models.Expression):
    """Stands in for a keyword argument while the SQL is made."""

    def __init__(self, name: str, length: int | None = None) -> None:
        super().__init__(output_field=models.Field())
        self.name, self.length = name, length

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        if self.length is None:
            return "%s", [Place(self.name)]
        places = [Place(self.name, position) for position in range(self.length)]
        return f"({', '.join(['%s'] * self.length) or 'NULL'})", places


def compiled(build: Callable[P, QuerySet[Any, Row]]) -> Callable[P, list[Row]]:
    """Make a function that builds a queryset into one that returns its rows.

    `build` is called once for each set of positional arguments, which must be hashable and must
    settle all that it does: it may not read the clock. It may only pass its keyword arguments on
    to filters. They are text, integers, UUIDs, times, or lists of these.
    """

    @functools.lru_cache(MOST_SHAPES)
    def template(vendor: str, shape: tuple[Hashable, ...], lengths: Lengths) -> Any:
        rows = build(*shape, **_slots(lengths))  # type: ignore[arg-type]
        compiler = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        text, marks = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        return rows, _copy(compiler, get_converters=lambda columns: converters), text, marks

    @functools.wraps(build)
    def run(*shape: Any, **values: Any) -> list[Row]:
        connection = connections[DEFAULT_DB_ALIAS]
        rows, compiler, text, marks = template(connection.vendor, shape, _lengths(values))
        if rows.query.select_for_update and not connection.in_atomic_block:
            raise transaction.TransactionManagementError("A lock needs a transaction.")
        given = _fill(marks, values, connection)
        compiler = _copy(compiler, connection=connection, as_sql=lambda: (text, given))
        query = _copy(rows.query, get_compiler=lambda *args, **kwargs: compiler)
        with postgres_prepare.kept(given):
            return list(_copy(rows, _query=query))

    return run


def update(model: type[models.Model], where: Mapping[str, Any], /, **values: Any) -> int:
    """`model.objects.filter(**where).update(**values)`, for `where` as `compiled` takes it."""
    connection = connections[DEFAULT_DB_ALIAS]
    shape = tuple((name, v if isinstance(v, Combinable) else None) for name, v in values.items())
    text, marks = _updating(connection.vendor, model, _lengths(where), shape)
    given = {
        f"new {name}": model._meta.get_field(name).get_db_prep_save(values[name], connection)  # type: ignore[union-attr]
        for name, expression in shape
        if expression is None
    }
    return _execute(text, _fill(marks, {**where, **given}, connection))


def insert(objects: Sequence[models.Model]) -> None:
    """Like `bulk_create`, for objects of one model, but it does not read back generated keys."""
    model, connection = type(objects[0]), connections[DEFAULT_DB_ALIAS]
    if len(objects) > 1:
        model._default_manager.bulk_create(objects)
        return
    row = objects[0]
    fields = tuple(f for f in row._meta.local_fields if not f.primary_key or row.pk is not None)
    given = [f.get_db_prep_save(f.pre_save(row, True), connection) for f in fields]
    _execute(_inserting(connection.vendor, model, fields), given)
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def save(row: models.Model) -> None:
    """`row.save()` without its signals, for an object that already has its key."""
    if row._state.adding:
        insert([row])
        return
    names = [each.attname for each in row._meta.local_fields if not each.primary_key]
    loaded = {name: vars(row)[name] for name in names if name in vars(row)}
    update(type(row), {"pk": row.pk}, **loaded)


@functools.lru_cache(MOST_SHAPES)
def _updating(
    vendor: str, model: type[models.Model], where: Lengths, shape: tuple[tuple[str, Any], ...]
) -> Any:
    query: Any = model._default_manager.filter(**_slots(where)).query.chain(sql.UpdateQuery)
    query.add_update_values({name: fixed or Slot(f"new {name}") for name, fixed in shape})
    return query.get_compiler(DEFAULT_DB_ALIAS).as_sql()


@functools.cache
def _inserting(vendor: str, model: type[models.Model], fields: Any) -> str:
    query = sql.InsertQuery(model)
    query.insert_values(fields, [model(**{each.attname: Slot(each.name) for each in fields})])
    return str(query.get_compiler(DEFAULT_DB_ALIAS).as_sql()[0][0])


def _execute(text: str, given: list[Any]) -> int:
    with (
        postgres_prepare.kept(given) as connection,
        transaction.mark_for_rollback_on_error(),
        connection.cursor() as cursor,
    ):
        return int(cursor.execute(text, given).rowcount)


def _lengths(values: Mapping[str, Any]) -> Lengths:
    return tuple((name, len(v) if isinstance(v, list) else None) for name, v in values.items())


def _slots(lengths: Lengths) -> dict[str, Slot]:
    return {name: Slot(name, length) for name, length in lengths}


def _fill(marks: Sequence[Any], values: Mapping[str, Any], connection: Any) -> list[Any]:
    return [_value(m, values, connection) if isinstance(m, Place) else m for m in marks]


def _value(place: Place, values: Mapping[str, Any], connection: Any) -> Any:
    value = values[place.name] if place.position is None else values[place.name][place.position]
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return value.hex if isinstance(value, UUID) else value


def _copy(original: T, **changes: Any) -> T:
    """A shallow copy. `copy.copy` would pickle a queryset, which runs its query."""
    twin = object.__new__(type(original))
    vars(twin).update(vars(original), **changes)
    return twin
