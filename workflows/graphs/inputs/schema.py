"""The JSON Schema of a graph's input. A type that no schema can describe takes any JSON."""

import dataclasses
import typing
from collections.abc import Collection
from typing import Any

import typing_extensions
from pydantic import Field, TypeAdapter, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from workflows.graphs.inputs import chat
from workflows.graphs.inputs.type_hints import fields_of, is_model, required_fields
from workflows.lib import strict_json
from workflows.lib.json_schema import Schema


class Lenient(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}


def schema_of(record: Any, *, partial: bool, reduced: Collection[str], is_chat: bool) -> Schema:
    """With `partial`, any part of `record` will do. `reduced` names the fields with a reducer."""
    hints = fields_of(record)
    schema = pydantic_schema(record) if is_model(record) or not hints else None
    if schema is None and hints:
        schema = _by_field(hints, set() if partial else required_fields(record), is_chat)
    if not schema:
        return {"type": "object"} if record is dict else {}
    if is_chat:
        schema["properties"]["messages"] = chat.SCHEMA
        _drop_unused_definitions(schema)
    if "required" in schema and (partial or is_model(record) or dataclasses.is_dataclass(record)):
        schema["required"] = [name for name in schema["required"] if name not in reduced]
    return schema


def _by_field(hints: dict[str, Any], required: set[str], is_chat: bool) -> Schema:
    """Pydantic refuses a whole `typing.TypedDict` on Python 3.11, so fields go one by one."""
    fields: dict[str, Any] = {}
    for number, (name, hint) in enumerate(hints.items()):
        known = name != "messages" or not is_chat
        usable = hint if known and pydantic_schema(hint) is not None else _nearest(hint)
        absent: dict[str, Any] = {} if name in required else {"default_factory": dict}
        fields[f"field{number}"] = (usable, Field(alias=name, **absent))
    return pydantic_schema(create_model("Input", **fields)) or {"type": "object"}


def pydantic_schema(hint: Any) -> Schema | None:
    """None for a type that Pydantic refuses."""
    try:
        return TypeAdapter(hint).json_schema(schema_generator=Lenient)
    except Exception:
        return None


def _nearest(hint: Any) -> Any:
    if typing_extensions.is_typeddict(hint):
        return dict[str, Any]
    return list[Any] if typing.get_origin(hint) is list else Any


def _drop_unused_definitions(schema: Schema) -> None:
    unused = schema.pop("$defs", {})
    kept: Schema = {}
    while named := [name for name in unused if f'/{name}"' in strict_json.dumps([schema, kept])]:
        kept |= {name: unused.pop(name) for name in named}
    if kept:
        schema["$defs"] = kept
