"""Reads the type hints of a graph's state, and builds the objects that they ask for."""

import dataclasses
import inspect
import types
import typing
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any
from uuid import UUID

import typing_extensions
from langgraph.managed.base import is_managed_value
from pydantic import BaseModel, TypeAdapter

RICH_TYPES = (Decimal, date, time, UUID, Enum, BaseModel)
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
        fields = dataclasses.fields(record)
        return {f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING}
    return set(record.__required_keys__)


def revive(value: Any, hint: Any) -> Any:
    """The Decimal, date or model that JSON stands for. Raises `ValidationError`."""
    return TypeAdapter(hint).validate_python(value) if _is_rich(hint) else value


def _is_rich(hint: Any) -> bool:
    if typing.get_origin(hint) in (typing.Union, types.UnionType, list, Annotated):
        return any(map(_is_rich, typing.get_args(hint)))
    if not inspect.isclass(hint) or typing.get_origin(hint):
        return False
    return issubclass(hint, RICH_TYPES) or dataclasses.is_dataclass(hint)
