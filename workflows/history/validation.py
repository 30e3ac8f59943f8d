"""Holds a fork's edits to the workflow's own rules: the types of its state, and its validators.

A fork writes straight into a checkpoint, past all that a new run's input goes through.
"""

import contextlib
import dataclasses
from typing import Any

from pydantic import ValidationError

from workflows.errors import Invalid, Problem
from workflows.graphs.inputs.model_errors import problems_in
from workflows.graphs.inputs.schema import schema_of
from workflows.graphs.inputs.type_hints import fields_of, is_model, revive
from workflows.graphs.inputs.validation import empty_values, reduced_channels
from workflows.graphs.workflow import Workflow
from workflows.langgraph_internals import builder_of
from workflows.lib import json_schema
from workflows.lib.json_schema import Schema
from workflows.lib.values import jsonable, same

Fields = dict[str, Any]


def validated(workflow: Workflow, state: Fields, edits: Fields, first_input: Any) -> Fields:
    """The edits as the workflow would have them, with any field that follows. Raises `Invalid`."""
    if not (builder := builder_of(workflow.graph)):
        return edits  # An @entrypoint has only its input, which is built anew as a whole.
    edits = _as_declared(workflow, builder.state_schema, state, edits)
    state = empty_values(reduced_channels(workflow.graph, workflow.graph.channels)) | state
    at_start: Fields = {}
    with contextlib.suppress(Invalid):
        at_start = workflow.inputs.for_graph(first_input)
    for record in dict.fromkeys([builder.input_schema, builder.state_schema]):
        has_validators = is_model(record) or dataclasses.is_dataclass(record)
        if has_validators and edits.keys() & fields_of(record).keys():
            edits = edits | _through(record, state, edits, at_start)
    return edits


def field_schema(whole: Schema, name: str) -> Schema:
    """Empty if `whole` does not declare the field."""
    declared = whole.get("properties", {}).get(name)
    return {"$defs": whole.get("$defs", {}), **declared} if declared else {}


def require_fit(name: str, value: Any, schema: Schema) -> None:
    if faults := json_schema.problems(value, schema):
        raise Invalid([Problem((name, *fault.path), fault.message) for fault in faults])


def _as_declared(workflow: Workflow, record: Any, state: Fields, edits: Fields) -> Fields:
    is_chat = workflow.inputs.is_chat and "messages" in fields_of(record)
    whole, hints = schema_of(record, partial=True, reduced=(), is_chat=is_chat), fields_of(record)
    typed = dict(edits)
    for name in edits.keys() & hints.keys() - ({"messages"} if is_chat else set()):
        schema = field_schema(whole, name)
        # Nothing makes a node keep to the hint of a TypedDict. Where it did not, an edit need not.
        if name not in state or not json_schema.problems(jsonable(state[name]), schema):
            require_fit(name, jsonable(edits[name]), schema)
            typed[name] = revive(edits[name], hints[name], name)
    return typed


def _through(record: Any, state: Fields, edits: Fields, at_start: Fields) -> Fields:
    """The edited fields after the record's validators, and the others that these work out anew."""
    try:
        after = _built(record, state | edits)
    except Invalid as error:
        # Nodes may have taken another field out of the bounds that hold for an input. That is no
        # fault of the edit, so such a field is checked as it was at the start.
        faulty = {problem.path[0] for problem in error.problems if problem.path} - edits.keys()
        state = state | {name: value for name, value in at_start.items() if name in faulty}
        after = _built(record, state | edits)
    try:
        before = _built(record, state)
    except Invalid:
        before = after
    return {
        name: value
        for name, value in after.items()
        if name in edits or (name in state and not same(value, before.get(name)))
    }


def _built(record: Any, values: Fields) -> Fields:
    names = list(fields_of(record))
    given = {name: values[name] for name in names if name in values}
    try:
        if is_model(record):
            # The state has each field under its name. Pydantic knows `by_name` from 2.11 on.
            aliased = any(field.validation_alias for field in record.model_fields.values())
            made = record.model_validate(given, **({"by_name": True} if aliased else {}))
        else:
            settable = {field.name for field in dataclasses.fields(record) if field.init}
            made = record(**{name: given[name] for name in given if name in settable})
    except ValidationError as error:
        raise Invalid(problems_in(error)) from None
    except (AssertionError, TypeError, ValueError) as error:
        raise Invalid(str(error)) from None
    return {name: getattr(made, name) for name in names if hasattr(made, name)}
