"""Plain JSON copies of what graphs hold, for pages, the API and comparison.

Checkpoints keep the real objects. This module needs no Django, as `ask()` uses it too.
"""

import base64
import dataclasses
import hashlib
import json
import math
from collections import deque
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_jsonable_python

# Past this, a copy would exhaust the stack of whatever reads it next.
DEEPEST = 100
REBUILT = (Decimal, datetime, date, time, UUID, Enum, BaseModel, tuple, set, frozenset)


def jsonable(value: Any, depth: int = 0) -> Any:
    """A copy made of dicts, lists, text, finite numbers, booleans and None. Decimals are text."""
    if isinstance(value, Enum):
        return jsonable(value.value, depth)
    if value is None or isinstance(value, bool | int):
        return value
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if isinstance(value, Decimal):
        return format(value, "f") if abs(value.adjusted()) < 100 else str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if depth >= DEEPEST:
        return "…"
    if (fields := _fields(value)) is not None:
        return _object(fields, depth + 1)
    if isinstance(value, set | frozenset):
        return sorted((jsonable(item, depth + 1) for item in value), key=json.dumps)
    if isinstance(value, list | tuple | deque):
        return [jsonable(item, depth + 1) for item in value]
    if hasattr(value, "tolist"):
        return jsonable(value.tolist(), depth + 1)
    return jsonable(str(value))


def as_sent(value: Any) -> Any:
    """Decimals, dates and models as a client would send them. What has no JSON is refused later."""
    try:
        return to_jsonable_python(value)
    except (PydanticSerializationError, ValueError):
        return value


def digest(value: Any) -> str:
    """The same text for values that read the same, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(jsonable(value), sort_keys=True).encode()).hexdigest()


def same(one: Any, other: Any) -> bool:
    """Unlike `==`, this tells 1 from True and from 1.0."""
    return digest(one) == digest(other)


def part(value: Any, *path: str | int) -> Any:
    """The part of a real object that `path` leads to in its copy."""
    for key in path:
        value = list(value)[key] if isinstance(key, int) else (_fields(value) or {})[key]
    return value


def placed(path: Sequence[str | int], value: Any, within: Any = None) -> Any:
    """A copy of `within`, or a new object, with `value` at `path`."""
    if not path:
        return value
    if isinstance(path[0], int):
        return [placed(path[1:], value, within[0] if isinstance(within, list) else None)]
    within = within if isinstance(within, dict) else {}
    return within | {path[0]: placed(path[1:], value, within.get(path[0]))}


def keep_types(edited: Any, original: Any) -> Any:
    """Give an edited copy the original's types. Untouched parts are the original objects."""
    if same(edited, original):
        return original
    if isinstance(edited, dict) and isinstance(original, Mapping):
        keys = {_key(key): key for key in original}
        return {
            keys.get(name, name): keep_types(item, original[keys[name]]) if name in keys else item
            for name, item in edited.items()
        }
    if isinstance(edited, list) and isinstance(original, list) and original:
        # Rows may have been added or removed, so an untouched one is found by its content.
        untouched = {digest(item): item for item in original}
        last = len(original) - 1
        return [
            untouched[key]
            if (key := digest(item)) in untouched
            else keep_types(item, original[min(index, last)])
            for index, item in enumerate(edited)
        ]
    if isinstance(original, float) and type(edited) is int:
        return float(edited)
    if isinstance(original, REBUILT) or dataclasses.is_dataclass(original):
        try:
            return TypeAdapter(type(original)).validate_python(edited)
        except ValidationError:
            return edited
    return edited


def column_text(text: str, limit: int | None = None) -> str:
    """Text that any database column takes: no NUL, no lone surrogate, at most `limit` long."""
    text = text.encode(errors="replace").decode().replace("\x00", "\ufffd")
    return text if limit is None or len(text) <= limit else text[: limit - 1] + "…"


def _fields(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, BaseModel):
        return dict(iter(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def _object(fields: Mapping[Any, Any], depth: int) -> dict[str, Any]:
    copy: dict[str, Any] = {}
    for key, item in fields.items():
        name = _key(key)
        while name in copy:  # 1 and "1" are different keys, and neither may hide the other.
            name += "′"
        copy[name] = jsonable(item, depth)
    return copy


def _key(key: Any) -> str:
    plain = jsonable(key)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
