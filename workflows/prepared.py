"""Querysets that are turned into SQL once, for the few that every run or request needs.

The ORM takes several times longer to build a small query than the database takes to answer it.
"""

import functools
from collections.abc import Callable, Hashable
from datetime import datetime
from typing import Any, NamedTuple, ParamSpec, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models import QuerySet
from django.db.transaction import TransactionManagementError

P = ParamSpec("P")
T = TypeVar("T")
Row = TypeVar("Row")

MOST_SHAPES = 512


class Place(NamedTuple):
    name: str
    position: int | None = None


class Slot(models.Expression):
    """Stands in for a keyword argument while the SQL is made."""

    def __init__(self, name: str, length: int | None) -> None:
        super().__init__(output_field=models.Field())
        self.name, self.length = name, length

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        if self.length is None:
            return "%s", [Place(self.name)]
        places = [Place(self.name, position) for position in range(self.length)]
        return f"({', '.join(['%s'] * self.length) or 'NULL'})", places


def prepared(build: Callable[P, QuerySet[Any, Row]]) -> Callable[P, list[Row]]:
    """Make a function that builds a queryset into one that returns its rows.

    `build` is called once for each set of positional arguments, which must be hashable and must
    settle all that it does: it may not read the clock. It may only pass its keyword arguments on
    to filters. They are text, integers, UUIDs, times, or lists of these.
    """

    @functools.lru_cache(MOST_SHAPES)
    def template(vendor: str, shape: tuple[Hashable, ...], *lengths: tuple[str, int | None]) -> Any:
        slots = {name: Slot(name, length) for name, length in lengths}
        rows = build(*shape, **slots)  # type: ignore[arg-type]
        compiler = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, marks = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        return rows, _copy(compiler, get_converters=lambda columns: converters), sql, marks

    @functools.wraps(build)
    def run(*shape: Any, **values: Any) -> list[Row]:
        connection = connections[DEFAULT_DB_ALIAS]
        lengths = [(name, len(v) if isinstance(v, list) else None) for name, v in values.items()]
        rows, compiler, sql, marks = template(connection.vendor, shape, *lengths)
        if rows.query.select_for_update and not connection.in_atomic_block:
            raise TransactionManagementError("A lock ends with its transaction, so it needs one.")
        given = [_value(m, values, connection) if isinstance(m, Place) else m for m in marks]
        compiler = _copy(compiler, connection=connection, as_sql=lambda: (sql, given))
        query = _copy(rows.query, get_compiler=lambda *args, **kwargs: compiler)
        return list(_copy(rows, _query=query))

    return run


def _value(place: Place, values: dict[str, Any], connection: Any) -> Any:
    value = values[place.name] if place.position is None else values[place.name][place.position]
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return value.hex if isinstance(value, UUID) else value


def _copy(original: T, **changes: Any) -> T:
    """`copy.copy` would pickle a queryset, which runs it."""
    twin = object.__new__(type(original))
    vars(twin).update(vars(original), **changes)
    return twin
