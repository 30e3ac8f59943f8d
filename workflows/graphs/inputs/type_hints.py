"""Reads the type hints of a graph's state, and builds the objects that they ask for."""

import dataclasses
import inspect
import types
import typing
from collections import abc
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any
from uuid import UUID

import typing_extensions
from langgraph.managed.base import is_managed_value
from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError

from workflows.errors import Invalid
from workflows.graphs.inputs.model_errors import problems_in

RICH_TYPES = (Decimal, date, time, timedelta, UUID, Enum, BaseModel, tuple, set, frozenset)
UNIONS = (typing.Union, types.UnionType)
LISTS = (list, abc.Sequence, abc.MutableSequence)
MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)
MARKERS = (typing.Required, typing.NotRequired, typing_extensions.ReadOnly, Annotated)


def is_model(hint: Any) -> bool:
    return inspect.isclass(hint) and issubclass(hint, BaseModel)


def fields_of(record: Any) -> dict[str, Any]:
    """The fields of a TypedDict, dataclass or model, without those that LangGraph fills in."""
    if is_model(record):
        return {name: field.annotation for name, field in record.model_fields.items()}
    if not (typing_extensions.is_typeddict(record) or dataclasses.is_dataclass(record)):
        return {}
    try:
        hints = typing.get_type_hints(record, include_extras=True)
    except NameError:
        hints = dict.fromkeys(record.__annotations__, Any)
    found = {}
    for name, hint in hints.items():
        notes = []
        while typing.get_origin(hint) in MARKERS:
            hint, *more = typing.get_args(hint)
            notes += more
        if not any(map(is_managed_value, notes)):
            notes = [note for note in notes if not callable(note)]
            found[name] = Annotated[hint, *notes] if notes else hint
    return found


def required_fields(record: Any) -> set[str]:
    if dataclasses.is_dataclass(record):
        fields = [field for field in dataclasses.fields(record) if field.init]
        return {f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING}
    return set(record.__required_keys__)


def revive(value: Any, hint: Any, *path: str | int) -> Any:
    """`value`, with the Decimals, dates and models that its JSON stands for. Raises `Invalid`."""
    if _is_rich(hint):
        try:
            return TypeAdapter(hint).validate_python(value)
        except ValidationError as error:
            raise Invalid(problems_in(error, *path)) from None
        except PydanticUserError:
            return value  # A class that Pydantic cannot build gets what LangGraph would give it.
    # Pydantic would drop a TypedDict's other keys, and refuses `typing`'s own on Python 3.11.
    origin, args = typing.get_origin(hint), typing.get_args(hint)
    others = [each for each in args if each is not types.NoneType]
    if origin is Annotated or (origin in UNIONS and len(others) == 1):
        return revive(value, others[0], *path)
    if isinstance(value, list) and origin in LISTS and args:
        return [revive(item, args[0], *path, index) for index, item in enumerate(value)]
    if isinstance(value, dict) and origin in MAPPINGS and args:
        return {key: revive(item, args[-1], *path, key) for key, item in value.items()}
    if isinstance(value, dict) and typing_extensions.is_typeddict(hint):
        return revive_fields(value, hint, *path)
    return value


def revive_fields(value: dict[str, Any], record: Any, *path: str | int) -> dict[str, Any]:
    hints = fields_of(record)
    return {name: revive(item, hints.get(name), *path, name) for name, item in value.items()}


def _is_rich(hint: Any) -> bool:
    if typing.get_origin(hint) in (*UNIONS, list, Annotated):
        return any(map(_is_rich, typing.get_args(hint)))
    kind = typing.get_origin(hint) or hint
    return inspect.isclass(kind) and (
        issubclass(kind, RICH_TYPES) or dataclasses.is_dataclass(kind)
    )
