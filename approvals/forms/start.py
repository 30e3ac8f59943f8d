"""The form for a workflow's input."""

from collections.abc import Iterable
from typing import Any

from django.utils.translation import gettext as _

from approvals.forms.fields.base import MISSING, Post
from approvals.forms.fields.containers import Object
from approvals.forms.form import SchemaForm
from approvals.questions.translation import reworded_schema
from workflows.errors import Problem, Refused
from workflows.graphs.inputs.validation import Inputs
from workflows.lib import strict_json
from workflows.lib.json_schema import Schema
from workflows.lib.phrasebook import phrasebook_of


class StartForm:
    """`fields` is the form for the input's named fields, and `further` for any others it allows."""

    def __init__(self, inputs: Inputs, data: Post | None, workflow: str = "") -> None:
        self.is_chat = inputs.is_chat
        schema = _with_message_box(inputs) if self.is_chat else inputs.schema
        self.fields = SchemaForm(reworded_schema(schema, phrasebook_of(workflow)), data)
        self.further = None
        if schema.get("additionalProperties") and isinstance(self.fields.root, Object):
            self.further = SchemaForm(_further(schema), data, prefix="further", required=False)
        self.settings = SchemaForm(_settings(inputs), data, prefix="settings", required=False)
        self.demands_settings = bool(
            inputs.context_fields and inputs.context_schema.get("required")
        )
        self.reshaped = any(each and each.reshaped for each in self._forms())

    def is_valid(self) -> bool:
        return all([self._has_valid_input(), self.settings.is_valid()])

    @property
    def context(self) -> dict[str, Any] | None:
        return self._setting("context") or None

    @property
    def config(self) -> dict[str, Any] | None:
        config = dict(self._setting("config") or {})
        if rows := config.pop("configurable", None):
            config["configurable"] = {row["name"]: _typed(row["value"]) for row in rows}
        return {name: each for name, each in config.items() if each} or None

    def _setting(self, name: str) -> Any:
        return None if self.settings.value is MISSING else self.settings.value.get(name)

    def _forms(self) -> list[SchemaForm | None]:
        return [self.fields, self.further, self.settings]

    def _has_valid_input(self) -> bool:
        if self.is_chat and self.fields.is_valid() and not (self.fields.value or self._rows()):
            empty = Problem(("messages",), _("Write a message, or fill in another field."))
            self.fields.add_problems([empty])
        if self.further is None or not self.further.is_valid():
            return self.further is None and self.fields.is_valid()
        taken = set(self.fields.schema["properties"])
        for index, row in enumerate(self._rows()):
            if row["name"] in taken:
                clash = Problem((index, "name"), _("Another field has this name."))
                self.further.add_problems([clash])
            taken.add(row["name"])
        return self.fields.is_valid() and not self.further.errors

    @property
    def value(self) -> Any:
        value = self.fields.value
        if self.is_chat and "messages" in value:
            value = value | {"messages": [{"role": "user", "content": value["messages"]}]}
        rows = self._rows()
        return value | {row["name"]: row["value"] for row in rows} if rows else value

    def add_problems(self, found: Iterable[Problem]) -> None:
        for each in found:
            is_input = each.path[:1] and each.path[0] in self.fields.schema.get("properties", {})
            is_setting = each.path[:1] in (("context",), ("config",)) and not is_input
            (self.settings if is_setting else self.fields).add_problems([each])

    def _rows(self) -> list[dict[str, Any]]:
        return [] if not self.further or self.further.value is MISSING else self.further.value


def _with_message_box(inputs: Inputs) -> Schema:
    """One message stands for the conversation. Other fields may start a run without it."""
    schema = inputs.schema
    others = {name: each for name, each in schema["properties"].items() if name != "messages"}
    needed = [name for name in schema.get("required", []) if name != "messages"]
    if inputs.demands_messages or not others:
        needed.append("messages")
    message = {"type": "string", "format": "textarea", "title": _("Message"), "minLength": 1}
    return {
        "type": "object",
        "properties": {"messages": message} | others,
        "required": needed,
        "additionalProperties": schema.get("additionalProperties", False),
        "$defs": schema.get("$defs", {}),
    }


def _settings(inputs: Inputs) -> Schema:
    """The graph's context, where it declares one, and LangGraph's config."""
    value = {"description": _("A number, true, false, or other JSON is sent as that.")}
    config = {
        "configurable": _further({"additionalProperties": {"type": "string"} | value})
        | {"title": _("Configurable values")},
        "recursion_limit": {"type": "integer", "minimum": 1, "title": _("Most steps")},
        "tags": {"type": "array", "items": {"type": "string"}, "title": _("Tags")},
        "metadata": {"type": "object", "title": _("Metadata")},
    }
    parts = {"config": {"type": "object", "title": _("Config"), "properties": config}}
    if not inputs.context_fields:
        return {"type": "object", "properties": parts}
    context = inputs.context_schema
    parts = {"context": context | {"title": _("Context")}} | parts
    return {"type": "object", "properties": parts, "$defs": context.get("$defs", {})}


def _typed(text: str) -> Any:
    try:
        return strict_json.parse(text)
    except Refused:
        return text


def _further(schema: Schema) -> Schema:
    allowed = schema["additionalProperties"]
    row = {
        "type": "object",
        "properties": {
            "name": {"type": "string", "title": _("Name"), "minLength": 1},
            "value": ({"type": "string"} if allowed is True else allowed) | {"title": _("Value")},
        },
        "required": ["name", "value"],
    }
    shared = schema.get("$defs", {})
    return {"type": "array", "title": _("Further fields"), "items": row, "$defs": shared}
