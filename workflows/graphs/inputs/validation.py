"""What a graph takes as input: its checks, and the objects behind the JSON."""

import contextlib
import dataclasses
import inspect
import operator
import typing
from collections.abc import Collection
from typing import Any

from django.utils.translation import gettext as _
from langgraph.channels.binop import BinaryOperatorAggregate
from pydantic import ValidationError

from workflows.errors import Invalid, Problem
from workflows.graphs.inputs import chat
from workflows.graphs.inputs.model_errors import problems_in
from workflows.graphs.inputs.schema import schema_of
from workflows.graphs.inputs.type_hints import (
    fields_of,
    is_model,
    required_fields,
    revive,
    revive_fields,
)
from workflows.langgraph_internals import (
    DeltaChannel,
    Graph,
    builder_of,
    emptied,
    entrypoint_function,
)
from workflows.lib import json_schema, strict_json
from workflows.lib.values import jsonable

# Any other reducer may take updates of another type than the value that it keeps.
JOINING = (operator.add, operator.iadd, operator.concat, operator.or_, operator.ior)


class Inputs:
    def __init__(self, graph: Graph) -> None:
        self._context_type = graph.context_schema
        self.context_fields = fields_of(self._context_type)
        builder = builder_of(graph)
        self._type = builder.input_schema if builder else _entrypoint_input(graph)
        # LangGraph lets a run start with any part of the state, unless the input is declared.
        self._partial = builder is not None and builder.input_schema is builder.state_schema
        self._entrypoint = builder is None
        self._hints = fields_of(self._type)
        self._reduced = reduced_channels(graph, self._hints)
        self.is_chat = "messages" in self._reduced and chat.holds_messages(
            self._hints["messages"], self._reduced["messages"]
        )
        optional = self._partial and not _built_for_every_node(builder)
        self.schema = schema_of(
            self._type, partial=optional, reduced=self._reduced, is_chat=self.is_chat
        )

    @property
    def demands_messages(self) -> bool:
        """Whether the author gave `messages` no default. The schema lets its reducer supply one."""
        if is_model(self._type):
            return self.is_chat and bool(self._type.model_fields["messages"].is_required())
        if dataclasses.is_dataclass(self._type):
            return "messages" in required_fields(self._type)
        return "messages" in self.schema.get("required", [])

    @property
    def context_schema(self) -> json_schema.Schema:
        return schema_of(self._context_type, partial=False, reduced=(), is_chat=False)

    def check(self, value: Any, *, is_first: bool = True) -> None:
        """Raise `Invalid` or `TooLarge` unless a run can take `value`."""
        strict_json.require_storable(value)
        if value is None:
            raise Invalid(_("A run needs an input."))
        if self._hints and not isinstance(value, dict):
            raise Invalid(_("The input must be a JSON object."))
        # LangGraph drops fields that it does not know, and would run with no input at all.
        if (
            self._partial
            and not is_model(self._type)
            and self._hints
            and value
            and not value.keys() & self._hints.keys()
        ):
            known = ", ".join(self._hints)[:300]
            raise Invalid(
                _("The input has none of the workflow's fields: %(known)s.") % {"known": known}
            )
        if not is_model(self._type):
            checked = dict(self.schema)
            if not is_first and self._is_update(value):
                checked.pop("required", None)
            if self._reduced:
                checked["properties"] = checked["properties"] | dict.fromkeys(self._reduced, {})  # noqa: RUF024
            if faults := json_schema.problems(value, checked):
                raise Invalid(faults)
        self.for_graph(value, is_first=is_first)

    def check_context(self, context: Any) -> None:
        if context is None:
            return
        strict_json.require_storable(context)
        if not isinstance(context, dict):
            raise Invalid([Problem(("context",), _("This must be a JSON object."))])
        context = self.context_for_graph(context)
        if is_model(self._context_type) or dataclasses.is_dataclass(self._context_type):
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
        if context is None or is_model(self._context_type):
            return context
        return revive_fields(context, self._context_type, "context")

    def next_turn(self, value: Any) -> dict[str, Any]:
        strict_json.require_storable(value)
        return chat.user_turn(value)

    def for_graph(self, value: Any, *, is_first: bool = True) -> Any:
        """An input as the graph's author would pass it: a Decimal for a Decimal, say."""
        if self.is_chat and "messages" in value:
            value = {**value, "messages": chat.as_messages(value["messages"])}
        if is_model(self._type) and (is_first or not self._is_update(value)):
            return self._through_model(value)
        if not self._hints or (self._entrypoint and dataclasses.is_dataclass(self._type)):
            return revive(value, self._type)
        return {name: self.field(name, item) for name, item in value.items()}

    def _is_update(self, value: Any) -> bool:
        """Whether, as a later input, it may leave out what the state holds already."""
        return self._partial or (self.is_chat and set(value) == {"messages"})

    def received(self, value: dict[str, Any]) -> dict[str, Any]:
        """The start input as JSON again, with only what reaches the graph."""
        given = jsonable(self.for_graph(value))
        keeps_all = self._entrypoint or not self._hints
        return {name: item for name, item in given.items() if keeps_all or name in self._hints}

    def _through_model(self, value: dict[str, Any]) -> Any:
        start = empty_values(self._reduced)
        try:
            model = self._type.model_validate(start | value)
        except ValidationError as error:
            raise Invalid(problems_in(error)) from None
        if self._entrypoint:
            return model
        given = model.model_fields_set - (start.keys() - value.keys())
        return {name: item for name, item in model if name in given or not self._partial}

    def field(self, name: str, value: Any) -> Any:
        if name in self._reduced:
            joins = getattr(self._reduced[name], "operator", None) in JOINING
            if not joins or (self.is_chat and name == "messages"):
                return value
        return revive(value, self._hints.get(name), name)


def reduced_channels(graph: Graph, names: Collection[str]) -> dict[str, Any]:
    """The channels of those fields that have a reducer."""
    return {
        name: channel
        for name, channel in graph.channels.items()
        if name in names and isinstance(channel, BinaryOperatorAggregate | DeltaChannel)
    }


def empty_values(channels: dict[str, Any]) -> dict[str, Any]:
    """What these channels hold before anything is written to them."""
    empty = {name: emptied(channel) for name, channel in channels.items()}
    return {name: channel.get() for name, channel in empty.items() if channel.is_available()}


def _built_for_every_node(builder: Any) -> bool:
    """Whether LangGraph builds the whole state for each node, which needs its required fields."""
    return dataclasses.is_dataclass(builder.state_schema) and all(
        node.input_schema is builder.state_schema for node in builder.nodes.values()
    )


def _entrypoint_input(graph: Graph) -> Any:
    with contextlib.suppress(Exception):
        function = entrypoint_function(graph)
        first = next(iter(inspect.signature(function).parameters))
        return typing.get_type_hints(function, include_extras=True)[first]
    return Any
