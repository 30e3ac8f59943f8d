"""An MCP server that needs input to finish a tool call."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import Action, Asked, Kind, Question
from approvals.questions.helpers import always, has_type, one_line, split
from workflows.lib.json_schema import Schema
from workflows.lib.json_schema.shapes import moved


def read_elicitation(asked: Asked) -> Question | None:
    parts, rest = split(asked.fields, type=str, tool_name=str, requests=list)
    requests = [_request(each) for each in parts.get("requests", [])]
    keys = [each["key"] for each in requests if each]
    if "tool_name" not in parts or not 0 < len(set(keys)) == len(requests):
        return None
    forms = {each["key"]: each for each in requests if each["mode"] == "form"}
    schema = _one_form(forms) | {"propertyNames": {"enum": keys}}

    def accepted(contents: dict[str, Any]) -> Any:
        given = {key: {"content": contents[key]} for key in forms}
        return {"responses": {key: {"action": "accept", **given.get(key, {})} for key in keys}}

    declined, cancelled = (
        {"responses": {key: {"action": action} for key in keys}} for action in ("decline", "cancel")
    )
    return Question(
        kind="elicitation",
        title=_("%(tool)s needs your input") % {"tool": parts["tool_name"]},
        summary=one_line(requests[0]["message"]),
        parts={"tool": parts["tool_name"], "requests": requests},
        details=rest,
        actions=(
            Action("submit", _("Submit"), accepted, schema, tone="approve"),
            Action("reject", _("Decline"), always(declined), tone="reject"),
            Action(
                "cancel",
                _("Cancel the call"),
                always(cancelled),
                tone="reject",
                help=_("The tool is told to give up. After “Decline” it may go on without this."),
                refuses=True,
            ),
        ),
    )


def _one_form(requests: dict[str, dict[str, Any]]) -> Schema:
    """A group of fields for each request. Two may give one name to different definitions."""
    groups, definitions = {}, {}
    for number, (key, request) in enumerate(requests.items()):
        # With an `$id` of its own, it would go on looking for its references in itself.
        own = {word: each for word, each in request["requested_schema"].items() if word != "$id"}
        group = moved(own, f"#/$defs/request{number}")
        if group != own:
            definitions[f"request{number}"] = group
        groups[key] = group | {"title": one_line(request["message"]) or key}
    schema = {"type": "object", "properties": groups, "required": list(groups)}
    return schema | ({"$defs": definitions} if definitions else {})


def _request(request: Any) -> dict[str, Any]:
    """Empty unless the request is whole."""
    fields = request if isinstance(request, dict) else {}
    needs: dict[str, type] = (
        {"url": str} if fields.get("mode") == "url" else {"requested_schema": dict}
    )
    parts, rest = split(fields, key=str, message=str, mode=str, **needs)
    return (
        {**parts, "details": rest} if len(parts) == 4 and parts["mode"] in ("form", "url") else {}
    )


ELICITATION = Kind(
    "elicitation",
    gettext_noop("MCP request"),
    has_type("mcp_elicitation"),
    read_elicitation,
    has_protocol=True,
)
