"""The updates that a paused graph's state takes: their schema, their types and their checks."""

import copy
import dataclasses
import operator
from typing import Any

from pydantic import ValidationError

from workflows.errors import Invalid
from workflows.graphs.inputs import chat
from workflows.graphs.inputs.model_errors import problems_in
from workflows.graphs.inputs.schema import schema_of
from workflows.graphs.inputs.type_hints import fields_of, is_model, revive
from workflows.graphs.inputs.validation import JOINING, reduced_channels
from workflows.langgraph_internals import Graph, builder_of, emptied
from workflows.lib.values import keep_types

MERGING = (operator.or_, operator.ior)


def describe(graph: Graph) -> dict[str, Any] | None:
    """The `schema` of an update, and the `reducers` of its fields. None if it has no fields.

    A reducer is "messages", "add" for one like `+`, "merge" for one like `|`, or "own".
    """
    if not (builder := builder_of(graph)) or not fields_of(builder.state_schema):
        return None
    reducers = _reducers(graph)
    is_chat = reducers.get("messages") == "messages"
    whole = schema_of(builder.state_schema, partial=True, reduced=reducers, is_chat=is_chat)
    fields = {
        name: whole.get("properties", {}).get(name, {}) for name in fields_of(builder.state_schema)
    }
    # These take updates of any type that their reducer knows.
    fields |= {name: {} for name, how in reducers.items() if how in ("own", "messages")}
    schema = {"type": "object", "properties": fields, "additionalProperties": False}
    return {"schema": schema | {"$defs": whole.get("$defs", {})}, "reducers": reducers}


def typed(graph: Graph, state: dict[str, Any], update: dict[str, Any]) -> dict[str, Any]:
    """The update as a node would return it. Raises if a reducer or the state's model refuses it."""
    record, reducers = builder_of(graph).state_schema, _reducers(graph)
    hints, values, after = fields_of(record), {}, dict(state)
    for name, value in update.items():
        if reducers.get(name) == "messages":
            value = chat.as_messages(value)
        elif reducers.get(name) != "own":
            value = revive(keep_types(value, state.get(name)), hints[name], name)
        values[name] = after[name] = value
        if name in reducers:
            trial = emptied(graph.channels[name])  # type: ignore[arg-type]
            trial.update(copy.deepcopy([*([state[name]] if name in state else []), value]))
            after[name] = trial.get()
    _require_valid(record, {name: after[name] for name in hints if name in after})
    return values


def _require_valid(record: Any, state: dict[str, Any]) -> None:
    try:
        if is_model(record) or dataclasses.is_dataclass(record):
            record(**state)
    except ValidationError as error:
        raise Invalid(problems_in(error)) from None


def _reducers(graph: Graph) -> dict[str, str]:
    hints, found = fields_of(builder_of(graph).state_schema), {}
    for name, channel in reduced_channels(graph, hints).items():
        function = getattr(channel, "operator", None)
        if (
            name == "messages"
            and function not in JOINING
            and chat.holds_messages(hints[name], channel)
        ):
            found[name] = "messages"
        else:
            found[name] = (
                "merge" if function in MERGING else "add" if function in JOINING else "own"
            )
    return found
