"""LangChain's HumanInTheLoopMiddleware, in both of its modes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import NOTHING, Action, Asked, Kind, Question
from approvals.questions.helpers import (
    always,
    has_type,
    long_text,
    optional_words,
    own_words,
    split,
)
from approvals.questions.tool_calls import (
    Call,
    batch_question,
    call_question,
    edit_action,
    only_keys,
    respelt,
)
from workflows.lib.json_schema import Schema, resolve
from workflows.lib.json_schema.shapes import branches
from workflows.lib.strict_json import dumps
from workflows.lib.values import same

DECISIONS = ("approve", "edit", "respond", "reject")


def read_tool_approval(asked: Asked) -> Question | None:
    allowed, args_schema = _allowed_by(asked.schema) if asked.schema else (DECISIONS, None)
    request = {key: value for key, value in asked.fields.items() if key != "type"}
    if call := _call(asked, request, (), allowed, args_schema):
        question = call_question("tool_approval", call, call.actions, None)
        return replace(question, respelt=lambda sent: respelt([call], read_decision, [sent])[0])
    return None


def read_tool_batch(asked: Asked) -> Question | None:
    parts, rest = split(asked.fields, action_requests=list, review_configs=list)
    requests, configs = parts.get("action_requests", []), parts.get("review_configs", [])
    if not requests or not all(isinstance(each, dict) for each in [*requests, *configs]):
        return None
    calls = []
    for index, request in enumerate(requests):
        # The middleware sends one config for each call. Others send one for each tool.
        nearest = [*configs[index : index + 1], *configs]
        fitting = (each for each in nearest if each.get("action_name") == request.get("name"))
        config: dict[str, Any] = next(fitting, {})
        known, _others = split(config, allowed_decisions=list, args_schema=dict)
        allowed, schema = known.get("allowed_decisions", []), known.get("args_schema")
        if not (call := _call(asked, request, ("action_requests", index), allowed, schema)):
            return None
        calls.append(call)
    if not all(_is_understood(config, calls) for config in configs):
        rest["review_configs"] = configs

    def as_ours(sent: Any) -> Any:
        if not (isinstance(sent, dict) and "decisions" in sent):
            return sent
        return sent | {"decisions": respelt(calls, read_decision, sent["decisions"])}

    batch = batch_question("tool_batch", calls, read_decision, lambda all: {"decisions": all}, rest)
    return replace(batch, respelt=as_ours)


def _is_understood(config: dict[str, Any], calls: list[Call]) -> bool:
    """Whether the calls' actions say all that this config does."""
    known, others = split(config, action_name=str, allowed_decisions=list, args_schema=dict)
    named = any(call.name == known.get("action_name") for call in calls)
    return named and not others and all(d in DECISIONS for d in known.get("allowed_decisions", []))


def read_decision(call: Call, decision: dict[str, Any]) -> tuple[str, Any]:
    if decision["type"] == "edit":
        # LangChain's JavaScript client sends the edit under both spellings.
        is_twice = same(decision.get("editedAction"), decision.get("edited_action"))
        only_keys(decision, "edited_action", *(["editedAction"] if is_twice else []))
        return "edit", call.edited_args(decision.get("edited_action"), "name")
    only_keys(decision, "message")
    name = "reply" if decision["type"] == "respond" else decision["type"]
    return name, decision.get("message", NOTHING)


def _call(
    asked: Asked,
    request: dict[str, Any],
    where: tuple[str | int, ...],
    allowed: Sequence[str],
    args_schema: Schema | None,
) -> Call | None:
    parts, rest = split(request, name=str, args=dict, description=str)
    if not ({"name", "args"} <= parts.keys() and any(each in allowed for each in DECISIONS)):
        return None
    name, args = parts["name"], parts["args"]

    def edited(new: Any) -> Any:
        return {"type": "edit", "edited_action": {"name": name, "args": new}}

    def rejected(value: Any) -> Any:
        reason = optional_words(value)
        return {"type": "reject", "message": reason} if reason else {"type": "reject"}

    offered = {
        "approve": Action("approve", _("Approve"), always({"type": "approve"}), tone="approve"),
        "edit": edit_action(asked, name, args, (*where, "args"), edited, args_schema),
        "respond": Action(
            "reply",
            _("Supply the result"),
            lambda text: {"type": "respond", "message": own_words(text)},
            long_text(_("The tool's result")),
            help=_(
                "The tool does not run, and the model is told that it succeeded with this result. "
                "Never use this to refuse."
            ),
        ),
        "reject": Action(
            "reject", _("Reject"), rejected, long_text(_("Reason")), required=False, tone="reject"
        ),
    }
    actions = tuple(offered[each] for each in DECISIONS if each in allowed)
    # The stock description ends by repeating the call, as a Python repr.
    repeated = f"\n\nTool: {name}\nArgs: {asked.original(*where, 'args')}"
    return Call(name, args, parts.get("description", "").removesuffix(repeated), actions, rest)


def _allowed_by(schema: Schema) -> tuple[list[str], Schema | None]:
    """The decisions that a response schema takes, and its schema for edited arguments."""

    def field(holder: Schema, name: str) -> Schema:
        return resolve(holder.get("properties", {}).get(name), schema)

    allowed, args = [], None
    for branch in (resolve(each, schema) for each in branches(schema) or [schema]):
        allowed.append(field(branch, "type").get("const", ""))
        if allowed[-1] == "edit" and "properties" in (
            found := field(field(branch, "edited_action"), "args")
        ):
            args = found | ({"$defs": schema["$defs"]} if '"$ref"' in dumps(found) else {})
    return allowed, args


TOOL_APPROVAL = Kind(
    "tool_approval",
    gettext_noop("Tool approval"),
    has_type("tool_approval"),
    read_tool_approval,
    has_protocol=True,
)
TOOL_BATCH = Kind(
    "tool_batch",
    gettext_noop("Batch of tool calls"),
    lambda asked: "action_requests" in asked.fields,
    read_tool_batch,
    has_protocol=True,
)
