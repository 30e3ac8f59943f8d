"""Queries that are turned into SQL once, for the few that every run or request needs.

The ORM takes several times longer to build a small query than the database takes to answer it.
They stay querysets, so that who sees what is still said in one place.
"""

import functools
from collections.abc import Callable, Hashable, Mapping
from datetime import datetime
from operator import itemgetter
from typing import Any, NamedTuple, ParamSpec, TypeVar
from uuid import UUID

from django.contrib.auth import get_user_model
from django.db import DEFAULT_DB_ALIAS, models, transaction
from django.db.models import QuerySet
from django.db.models.base import ModelState
from django.db.models.query import FlatValuesListIterable, ModelIterable, ValuesListIterable

from workflows.db.statements import database, execute

P = ParamSpec("P")
T = TypeVar("T")
Row = TypeVar("Row")

MOST_SHAPES = 512
READERS: dict[Any, Any] = {ValuesListIterable: tuple, FlatValuesListIterable: itemgetter(0)}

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
    to filters. They are text, integers, UUIDs, times, or lists of these. The queryset gives
    objects without annotations, or it is a `values_list`.
    """

    @functools.lru_cache(MOST_SHAPES)
    def template(vendor: str, shape: tuple[Hashable, ...], lengths: Lengths) -> Template:
        slots = {name: Slot(name, length) for name, length in lengths}
        return Template(build(*shape, **slots))  # type: ignore[arg-type]

    @functools.wraps(build)
    def run(*shape: Any, **values: Any) -> list[Row]:
        db = database()
        lengths = [(name, len(v) if isinstance(v, list) else None) for name, v in values.items()]
        return template(db.vendor, shape, tuple(lengths)).rows(db, values)

    return run


class Template:
    """A queryset's SQL, and how to read what that gives."""

    def __init__(self, rows: Any) -> None:
        compiler = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        self._text, self._marks = compiler.as_sql()
        self._locks, self._prefetched = rows.query.select_for_update, rows._prefetch_related_lookups
        columns = [column for column, *_ in compiler.select]
        self._converters = [
            (place, convert, column)
            for place, (converters, column) in compiler.get_converters(columns).items()
            for convert in converters
        ]
        self._read: Callable[[list[Any]], Any]
        if rows._iterable_class is ModelIterable and not rows.query.annotation_select:
            self._read = _object_reader(compiler.klass_info, columns)
        else:
            self._read = READERS[rows._iterable_class]

    def rows(self, db: Any, values: Mapping[str, Any]) -> list[Any]:
        if self._locks and not db.in_atomic_block:
            raise transaction.TransactionManagementError("A lock needs a transaction.")
        given = [_value(m, values, db) if type(m) is Place else m for m in self._marks]
        found = []
        for row in map(list, execute(db, self._text, given).rows):
            for place, convert, column in self._converters:
                row[place] = convert(row[place], column, db)
            found.append(self._read(row))
        if self._prefetched:
            models.prefetch_related_objects(found, *self._prefetched)
        return found


def _object_reader(info: Any, columns: list[Any]) -> Callable[[list[Any]], Any]:
    """`info` says where in a row one model's fields are, and those of the ones joined to it."""
    model, places = info["model"], info["select_fields"]
    names = [columns[place].target.attname for place in places]
    key = places[names.index(model._meta.pk.attname)]
    joined = [
        (each["local_setter"], _object_reader(each, columns))
        for each in info.get("related_klass_infos", [])
    ]
    # A project's own model may count on being made in the usual way, which is far slower.
    make = model.from_db if model is get_user_model() else functools.partial(_loaded, model)

    def read(row: list[Any]) -> Any:
        if row[key] is None:
            return None
        found = make(DEFAULT_DB_ALIAS, names, [row[place] for place in places])
        for attach, read_other in joined:
            attach(found, read_other(row))
        return found

    return read


def _loaded(model: type[models.Model], alias: str, names: list[str], values: list[Any]) -> Any:
    found, state = object.__new__(model), ModelState()
    state.adding, state.db = False, alias
    vars(found).update(zip(names, values, strict=True), _state=state)
    return found


def _value(place: Place, values: Mapping[str, Any], db: Any) -> Any:
    value = values[place.name] if place.position is None else values[place.name][place.position]
    if isinstance(value, datetime):
        return db.ops.adapt_datetimefield_value(value)
    return value.hex if isinstance(value, UUID) else value
