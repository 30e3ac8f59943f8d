"""What a graph takes as input: its JSON Schema, its checks, and the objects behind the JSON."""

import contextlib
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
from django.utils.translation import gettext as _
from langgraph._internal._typing import MISSING
from langgraph.channels.binop import BinaryOperatorAggregate
from langgraph.channels.delta import DeltaChannel
from langgraph.managed.base import is_managed_value
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from workflows import jsontext, schemas
from workflows.errors import Invalid, Problem
from workflows.graphs import chat
from workflows.graphs.structure import Graph
from workflows.schemas import Schema

RICH_TYPES = (Decimal, date, time, UUID, Enum, BaseModel)
MARKERS = (typing.Required, typing.NotRequired, typing_extensions.ReadOnly, Annotated)


class Inputs:
    def __init__(self, graph: Graph) -> None:
        self._context_type = graph.context_schema
        builder = getattr(graph, "builder", None)
        self._type = builder.input_schema if builder else _entrypoint_input(graph)
        # LangGraph lets a run start with any part of the state, unless the input is declared.
        self._partial = builder is not None and builder.input_schema is builder.state_schema
        self._entrypoint = builder is None
        self._hints = _hints(self._type)
        # A reducer may take updates of another type than the value that it keeps.
        self._reduced = {
            name: channel
            for name, channel in graph.channels.items()
            if name in self._hints and isinstance(channel, BinaryOperatorAggregate | DeltaChannel)
        }
        self.is_chat = "messages" in self._reduced and chat.holds_messages(
            self._hints["messages"], self._reduced["messages"]
        )
        self.schema = self._schema()

    def check(self, value: Any) -> None:
        """Raise `Invalid` or `TooLarge` unless a run can start with `value`."""
        jsontext.require_storable(value)
        if value is None:
            raise Invalid(_("A run needs an input."))
        if self._hints and not isinstance(value, dict):
            raise Invalid(_("The input must be a JSON object."))
        # LangGraph drops fields that it does not know, and would run with no input at all.
        if (
            self._partial
            and not _is_model(self._type)
            and self._hints
            and value
            and not value.keys() & self._hints.keys()
        ):
            known = ", ".join(self._hints)[:300]
            raise Invalid(
                _("The input has none of the workflow's fields: %(known)s.") % {"known": known}
            )
        if not _is_model(self._type):
            checked = dict(self.schema)
            if self._reduced:
                checked["properties"] = checked["properties"] | dict.fromkeys(self._reduced, {})  # noqa: RUF024
            if faults := schemas.problems(value, checked):
                raise Invalid(faults)
        self.for_graph(value)

    def check_context(self, context: Any) -> None:
        if context is None:
            return
        jsontext.require_storable(context)
        if not isinstance(context, dict):
            raise Invalid([Problem(("context",), _("This must be a JSON object."))])
        if _is_model(self._context_type) or dataclasses.is_dataclass(self._context_type):
            try:
                self._context_type(**context)  # type: ignore[misc]
            except ValidationError as error:
                raise Invalid(problems_in(error, "context")) from None
            except (TypeError, ValueError) as error:
                raise Invalid([Problem(("context",), str(error))]) from None

    def context_for_graph(self, context: Any) -> Any:
        """A graph whose context has defaults gets them, as it would from LangGraph's server."""
        if context is None and self._context_type is not None:
            with contextlib.suppress(Invalid):
                self.check_context({})
                return {}
        return context

    def next_turn(self, value: Any) -> dict[str, Any]:
        jsontext.require_storable(value)
        return chat.user_turn(value)

    def for_graph(self, value: Any) -> Any:
        """The start input as the graph's author would pass it: a Decimal for a Decimal, say."""
        if self.is_chat and "messages" in value:
            value = {**value, "messages": chat.as_messages(value["messages"])}
        try:
            if _is_model(self._type):
                return self._through_model(value)
            if not self._hints:
                return _rich(value, self._type)
        except ValidationError as error:
            raise Invalid(problems_in(error)) from None
        return {name: self.field(name, item) for name, item in value.items()}

    def _through_model(self, value: dict[str, Any]) -> Any:
        empty = {name: channel.from_checkpoint(MISSING) for name, channel in self._reduced.items()}
        start = {name: channel.get() for name, channel in empty.items() if channel.is_available()}
        model = self._type.model_validate(start | value)
        if self._entrypoint:
            return model
        given = model.model_fields_set - (start.keys() - value.keys())
        return {name: item for name, item in model if name in given or not self._partial}

    def field(self, name: str, value: Any) -> Any:
        try:
            return value if name in self._reduced else _rich(value, self._hints.get(name))
        except ValidationError as error:
            raise Invalid(problems_in(error, name)) from None

    def _schema(self) -> Schema:
        schema = _json_schema(self._type) if _is_model(self._type) or not self._hints else None
        if schema is None and self._hints:
            schema = self._schema_by_field()
        if not schema:
            return {"type": "object"} if self._type is dict else {}
        if self.is_chat:
            schema["properties"]["messages"] = chat.SCHEMA
            _drop_unused_definitions(schema)
        if "required" in schema and (self._partial or _is_model(self._type)):
            schema["required"] = [name for name in schema["required"] if name not in self._reduced]
        return schema

    def _schema_by_field(self) -> Schema:
        """Pydantic refuses a whole `typing.TypedDict` on Python 3.11, so fields go one by one."""
        required = set() if self._partial else _required(self._type)
        fields: dict[str, Any] = {}
        for number, (name, hint) in enumerate(self._hints.items()):
            known = name != "messages" or not self.is_chat
            usable = hint if known and _json_schema(hint) is not None else _nearest(hint)
            absent: dict[str, Any] = {} if name in required else {"default_factory": dict}
            fields[f"field{number}"] = (usable, Field(alias=name, **absent))
        return _json_schema(create_model("Input", **fields)) or {"type": "object"}


class Lenient(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}


def problems_in(error: ValidationError, *above: str) -> list[Problem]:
    return [
        Problem((*above, *each["loc"]), each["msg"].removeprefix("Value error, ").rstrip(".") + ".")
        for each in error.errors()
    ]


def _json_schema(hint: Any) -> Schema | None:
    try:
        return TypeAdapter(hint).json_schema(schema_generator=Lenient)
    except Exception:
        return None


def _is_model(hint: Any) -> bool:
    return inspect.isclass(hint) and issubclass(hint, BaseModel)


def _entrypoint_input(graph: Graph) -> Any:
    with contextlib.suppress(Exception):
        (node,) = graph.nodes.values()
        function = node.bound.func or node.bound.afunc  # type: ignore[attr-defined]
        first = next(iter(inspect.signature(function).parameters))
        return typing.get_type_hints(function, include_extras=True)[first]
    return Any


def _hints(record: Any) -> dict[str, Any]:
    """The fields of a TypedDict, dataclass or model, without those that LangGraph fills in."""
    if _is_model(record):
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


def _required(record: Any) -> set[str]:
    if dataclasses.is_dataclass(record):
        fields = dataclasses.fields(record)
        return {f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING}
    return set(record.__required_keys__)


def _nearest(hint: Any) -> Any:
    if typing_extensions.is_typeddict(hint):
        return dict[str, Any]
    return list[Any] if typing.get_origin(hint) is list else Any


def _rich(value: Any, hint: Any) -> Any:
    return TypeAdapter(hint).validate_python(value) if _is_rich(hint) else value


def _is_rich(hint: Any) -> bool:
    if typing.get_origin(hint) in (typing.Union, types.UnionType, list, Annotated):
        return any(map(_is_rich, typing.get_args(hint)))
    if not inspect.isclass(hint) or typing.get_origin(hint):
        return False
    return issubclass(hint, RICH_TYPES) or dataclasses.is_dataclass(hint)


def _drop_unused_definitions(schema: Schema) -> None:
    unused = schema.pop("$defs", {})
    kept: Schema = {}
    while named := [name for name in unused if f'/{name}"' in jsontext.dumps([schema, kept])]:
        kept |= {name: unused.pop(name) for name in named}
    if kept:
        schema["$defs"] = kept
