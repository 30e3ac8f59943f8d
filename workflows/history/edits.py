"""Puts an admin's values into a copy of a checkpoint. They replace fields, with no reducer."""

from decimal import Decimal
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _
from langgraph.constants import END, START

from workflows.checkpoints import sql as checkpoint_sql
from workflows.checkpoints.codec import PLAIN_SERDE, SERDE, decode, encode
from workflows.checkpoints.packing import pack, unpack
from workflows.checkpoints.sql import CheckpointRow, Rows
from workflows.db import clock
from workflows.errors import Invalid, Problem
from workflows.graphs.inputs import chat
from workflows.graphs.workflow import Workflow
from workflows.history import states
from workflows.history.validation import field_schema, require_fit, validated
from workflows.langgraph_internals import OWN_CHANNELS, edited_checkpoint
from workflows.lib import json_schema, strict_json
from workflows.lib.json_diff import ABSENT
from workflows.lib.values import REBUILT, jsonable, keep_types, part, same
from workflows.models import Run


def editable_state(run_id: UUID, row: CheckpointRow) -> dict[str, Any]:
    """The fields that a fork can change. They include an input that is not yet applied."""
    state = states.state_at(run_id, row)
    state.pop(states.NAMES[END], None)
    given = state.pop(states.NAMES[START], None)
    return state | given if isinstance(given, dict) else state


def stored_values(run_id: UUID, row: CheckpointRow) -> dict[str, Any]:
    """The same fields with their decimals and dates, which the JSON copy shows as text."""
    blobs = checkpoint_sql.load_blobs(run_id, row.values.values())
    values = {name: unpack(node, PLAIN_SERDE, blobs) for name, node in row.values.items()}
    given = values.get(START)
    return values | given if isinstance(given, dict) else values


def edited(workflow: Workflow, run_id: UUID, row: CheckpointRow, values: Any) -> Rows | None:
    """A child of `row` that holds the values. None if they change nothing. Raises `Invalid`."""
    strict_json.require_storable(values)
    if not isinstance(values, dict):
        raise Invalid([Problem(("values",), _("This must be a JSON object."))])
    shown = editable_state(run_id, row)
    values = {k: v for k, v in values.items() if k not in shown or not same(v, shown[k])}
    if not values:
        return None

    blobs = checkpoint_sql.load_blobs(run_id, row.values.values())
    real = {name: unpack(node, SERDE, blobs) for name, node in row.values.items()}
    given = real.get(START)
    inputs = (
        {name: part(given, name) for name in plain}
        if isinstance(plain := jsonable(given), dict)
        else {}
    )
    for name in values.keys() - inputs.keys():
        if name not in workflow.graph.channels or name.startswith(OWN_CHANNELS):
            raise Invalid([Problem((name,), _("The state has no such field."))])
    old = real | inputs
    typed = {name: _typed(workflow, name, values[name], old.get(name, ABSENT)) for name in values}
    first_input = Run.objects.values_list("input", flat=True).get(pk=run_id)
    typed = validated(workflow, shown | old, typed, first_input)
    # A validator may have turned an edit back into what was there, as it does "cny" into "CNY".
    typed = {k: v for k, v in typed.items() if k not in shown or not same(v, shown[k])}
    if not typed:
        return None

    rows, nodes = Rows(), dict(row.values)
    if typed.keys() & inputs.keys():
        inputs = {name: typed.pop(name, value) for name, value in inputs.items()}
        whole = inputs if isinstance(given, dict) else _rebuilt(workflow, inputs)
        nodes[START] = pack(whole, SERDE, rows.blobs)
    for name, value in typed.items():
        nodes[name] = pack(value, SERDE, rows.blobs)
    head, metadata = edited_checkpoint(
        decode(row.head), decode(row.metadata), list(typed), clock.now()
    )
    child = CheckpointRow(
        "", head["id"], row.checkpoint_id, row.step + 1, encode(head), encode(metadata), nodes
    )
    rows.checkpoints.append(child)
    return rows


def written(row: CheckpointRow, edit: Rows) -> dict[str, Any]:
    """The fields that an edit of `row` sets, read back from what it would store."""
    nodes = edit.checkpoints[0].values
    new = {k: states.plain(v, edit.blobs) for k, v in nodes.items() if v != row.values.get(k)}
    given: dict[str, Any] = new.pop(START, {})
    return new | given


def _rebuilt(workflow: Workflow, fields: dict[str, Any]) -> Any:
    """An @entrypoint's input that is a model or a dataclass."""
    return workflow.inputs.for_graph(jsonable(fields))


def _typed(workflow: Workflow, name: str, value: Any, old: Any) -> Any:
    if name == "messages" and workflow.inputs.is_chat:
        return chat.as_messages(value)
    # A field that a run can start with is held to the same limits. Any other keeps its type.
    if declared := field_schema(workflow.input_schema, name):
        schema = declared
    elif isinstance(old, Decimal):
        schema = {"anyOf": [{"type": "number"}, {"type": "string"}]}
    else:
        kind = None if old is ABSENT else json_schema.infer(jsonable(old)).get("type")
        schema = {"type": [kind, "null"]} if kind else {}
    require_fit(name, value, schema)
    typed = workflow.inputs.field(name, value) if old is ABSENT else keep_types(value, old)
    if value is not None and isinstance(old, REBUILT) and not isinstance(typed, type(old)):
        message = _("This must be a valid %(type)s.") % {"type": type(old).__name__}
        raise Invalid([Problem((name,), message)])
    return typed
