"""The editor in which an admin defines a node's buttons or fields."""

import json
import re
from collections.abc import Iterable
from typing import Any

from django.utils.translation import gettext as _

from approvals.forms.fields.base import Post
from approvals.forms.form import SchemaForm
from approvals.questions.expected import RESERVED
from workflows.errors import Invalid, Problem, Refused
from workflows.lib import strict_json
from workflows.lib.json_schema import Schema

EXAMPLE = {
    "type": "object",
    "properties": {"note": {"type": "string", "title": "Note"}},
    "required": ["note"],
}
# What the editor calls the parts of a form that `node_forms.spec` can find fault with.
PLACES = {"answers": ("how", "answers"), "schema": ("how", "schema")}


class NodeFormEditor:
    """`start` is a form as the API writes it. One that is new has its name among the fields."""

    def __init__(self, start: dict[str, Any], data: Post | None, *, is_new: bool) -> None:
        self.name = "" if is_new else start["name"]
        self.fields = SchemaForm(_schema(is_new), data, initial=_shown(start, is_new))
        # Nothing here is an edit to be reviewed, so no field says what it was.
        self.fields.editing = False

    def read(self) -> tuple[str, dict[str, Any]]:
        """The name, and the form as the API takes it. Raises `Invalid`."""
        value, how = self.fields.value, self.fields.value["how"]
        form = {
            "workflow": value["workflow"].strip(),
            "node": value.get("node", "").strip() or None,
        }
        if how["by"] == "schema":
            form["schema"] = _parsed(how["schema"], "schema")
        else:
            form["answers"] = [_answer(row, index) for index, row in enumerate(how["answers"])]
        return self.name or value["name"].strip(), form

    def add_problems(self, found: Iterable[Problem]) -> None:
        for each in found:
            start = PLACES.get(str(each.path[0]), each.path[:1]) if each.path else ()
            self.fields.add_problems([Problem((*start, *each.path[1:]), each.message)])


def _schema(is_new: bool) -> Schema:
    def text(title: str, description: str = "") -> Schema:
        return {"type": "string", "title": title, "description": description}

    answer = {
        "label": text(_("Label")) | {"minLength": 1},
        "value": text(
            _("Sends"), _("Where it holds $text, the reviewer writes a text to go there.")
        ),
        "is_json": {
            "title": _("As"),
            "enum": [False, True],
            "enumNames": [_("Text"), _("JSON, such as true or an object")],
            "default": False,
        },
        "tone": {
            "title": _("Meaning"),
            "enum": ["approve", "reject", "neither"],
            "enumNames": [_("Approves"), _("Rejects"), _("Neither")],
            "default": "neither",
        },
        "name": text(_("Name in the API")),
    }
    buttons = {
        "by": {"const": "answers"},
        "answers": {
            "type": "array",
            "title": _("Buttons"),
            "description": _("One person's rejection settles an item, whatever its policy."),
            "minItems": 1,
            "items": _object(answer, "label", "value", "is_json", "tone"),
        },
    }
    schema = text(_("JSON Schema of the answer")) | {"format": "textarea"}
    fields = {"by": {"const": "schema"}, "schema": schema | {"default": _written(EXAMPLE, 2)}}
    ways = [
        _object(buttons, "answers") | {"title": _("Buttons")},
        _object(fields, "schema") | {"title": _("Fields")},
    ]
    parts = {
        **({"name": text(_("Name")) | {"minLength": 1}} if is_new else {}),
        "workflow": text(_("Workflow")) | {"minLength": 1},
        "node": text(
            _("Node"), _("With none, it is for each question of the workflow's own making.")
        ),
        "how": {"title": _("Answered with"), "oneOf": ways},
    }
    return _object(parts, *(name for name in parts if name != "node"))


def _object(properties: Schema, *required: str) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required)}


def _shown(form: dict[str, Any], is_new: bool) -> dict[str, Any]:
    how: dict[str, Any]
    if "schema" in form:
        how = {"by": "schema", "schema": _written(form["schema"], 2)}
    else:
        rows = [_row(each) for each in form["answers"]]
        how = {"by": "answers", "answers": rows or [_row({"name": "", "label": "", "value": ""})]}
    shown = {"workflow": form["workflow"], "node": form["node"] or "", "how": how}
    return shown | ({"name": form["name"]} if is_new else {})


def _row(answer: dict[str, Any]) -> dict[str, Any]:
    is_json = not isinstance(answer["value"], str)
    return {
        "label": answer["label"],
        "value": _written(answer["value"]) if is_json else answer["value"],
        "is_json": is_json,
        "tone": answer.get("tone") or "neither",
        "name": answer["name"],
    }


def _answer(row: dict[str, Any], index: int) -> dict[str, Any]:
    label, typed = row["label"].strip(), row["value"]
    from_label = re.sub(r"\W+", "_", label.casefold()).strip("_")[:100]
    is_free = from_label and from_label not in (*RESERVED, "approve", "reject")
    fallback = from_label if is_free or from_label == row["tone"] else f"answer_{index + 1}"
    return {
        "name": row.get("name", "").strip() or fallback,
        "label": label,
        "tone": None if row["tone"] == "neither" else row["tone"],
        "value": _parsed(typed, "answers", index, "value") if row["is_json"] else typed,
    }


def _written(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def _parsed(text: str, *path: str | int) -> Any:
    try:
        return strict_json.parse(text)
    except Refused as error:
        raise Invalid([Problem(path, str(error))]) from None
