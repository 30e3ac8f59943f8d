"""Shows what a workflow will really get from a file's rows."""

from collections.abc import Sequence
from typing import Any

from workflows.errors import Refused
from workflows.graphs.inputs.validation import Inputs
from workflows.imports.tables import Checked
from workflows.lib.json_schema import resolve
from workflows.lib.values import same

ROWS = 10


def unused(inputs: Inputs, columns: Sequence[str], rows: Sequence[Checked]) -> list[str]:
    """The columns that the workflow drops. A model's own code may keep any, so each is tried."""
    samples, fields = [row.input for row in rows[:ROWS]], _fields(inputs)
    others = [name for name in columns if name not in fields]
    whole = [inputs.received(each) for each in samples]

    def matters(name: str) -> bool:
        for sample, received in zip(samples, whole, strict=True):
            try:
                without = inputs.received({k: v for k, v in sample.items() if k != name})
            except Refused:
                return True
            if name in sample and not same(received, without):
                return True
        return False

    return [name for name in others if any(name in each for each in samples) and not matters(name)]


def first_rows(inputs: Inputs, rows: Sequence[Checked], dropped: Sequence[str]) -> list[list[Any]]:
    """Each as its number, its key, its values, and the names of those that are defaults."""
    fields, shown = _fields(inputs), []
    for row in rows[:ROWS]:
        given = {name: value for name, value in row.input.items() if name not in dropped}
        received = inputs.received(row.input)
        defaults = {
            name: field["default"]
            for name, field in fields.items()
            if name not in given and isinstance(field, dict) and "default" in field
        }
        own = {name: received[name] for name in fields if name in given and name in received}
        values = given | own | defaults
        in_order = {name: values[name] for name in fields if name in values} | values
        shown.append([row.number, row.key, in_order, list(defaults)])
    return shown


def _fields(inputs: Inputs) -> dict[str, Any]:
    return dict(resolve(inputs.schema, inputs.schema).get("properties", {}))
