"""The payloads that LangChain's Agent Inbox takes."""

from dataclasses import replace
from functools import partial
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import NOTHING, Action, Asked, Kind, Question
from approvals.questions.helpers import always, long_text, own_words, split
from approvals.questions.kinds import langchain_hitl
from approvals.questions.tool_calls import (
    Call,
    batch_question,
    call_question,
    edit_action,
    only_keys,
    respelt,
)
from workflows.errors import Invalid
from workflows.lib.values import same


def is_agent_inbox(asked: Asked) -> bool:
    first = asked.payload[0] if isinstance(asked.payload, list) and asked.payload else asked.payload
    return isinstance(first, dict) and "action_request" in first


def read_agent_inbox(asked: Asked) -> Question | None:
    if isinstance(asked.payload, list):
        found = [_call(asked, each, (index,)) for index, each in enumerate(asked.payload)]
    else:
        found = [_call(asked, asked.payload, ())]
    calls = [call for call in found if call]
    if not calls or len(calls) != len(found):
        return None
    if len(calls) > 1:
        question = batch_question("agent_inbox", calls, _read_decision, list, None)
    else:
        actions = list(map(_in_a_list, calls[0].actions))
        question = call_question("agent_inbox", calls[0], actions, None)
    return replace(question, respelt=partial(respelt, calls, _read_decision))


def _in_a_list(action: Action) -> Action:
    return replace(action, resume=lambda value: [action.resume(value)])


def _call(asked: Asked, request: Any, where: tuple[int, ...]) -> Call | None:
    if not isinstance(request, dict):
        return None
    parts, rest = split(request, action_request=dict, config=dict, description=str)
    call, more = split(parts.get("action_request", {}), action=str, args=dict)
    if len(call) != 2:
        return None
    name = call["action"]
    at: tuple[str | int, ...] = (*where, "action_request")

    def edited(new: Any) -> Any:
        return {"type": "edit", "args": {"action": name, "args": new}}

    accepted = {"type": "accept", "args": asked.original(*at)}
    offered = {
        "allow_accept": Action("approve", _("Approve"), always(accepted), tone="approve"),
        "allow_edit": edit_action(asked, name, call["args"], (*at, "args"), edited),
        "allow_respond": Action(
            "reply",
            _("Reply"),
            lambda text: {"type": "response", "args": own_words(text)},
            long_text(_("Your reply")),
        ),
        "allow_ignore": Action(
            "reject", _("Reject"), always({"type": "ignore", "args": None}), tone="reject"
        ),
    }
    config = parts.get("config", {})
    actions = tuple(action for flag, action in offered.items() if config.get(flag) is True)
    flags = [flag for flag in offered if isinstance(config.get(flag), bool)]
    others = {key: value for key, value in config.items() if key not in flags}
    rest |= {key: value for key, value in [("action_request", more), ("config", others)] if value}
    return (
        Call(name, call["args"], parts.get("description") or "", actions, rest) if actions else None
    )


def _read_decision(call: Call, decision: dict[str, Any]) -> tuple[str, Any]:
    """Takes Agent Inbox's own decision objects, and the middleware's."""
    kind, given = decision["type"], decision.get("args")
    if kind not in ("accept", "response", "ignore") and not (kind == "edit" and "args" in decision):
        return langchain_hitl.read_decision(call, decision)
    only_keys(decision, "args")
    if kind == "edit":
        return "edit", call.edited_args(given, "action")
    if kind != "accept":
        return "reply" if kind == "response" else "reject", given
    if given is not None and not same(given, call.decision("approve")["args"]):
        raise Invalid(_("To change the arguments, send a decision of type “edit”."))
    return "approve", NOTHING


AGENT_INBOX = Kind(
    "agent_inbox",
    gettext_noop("Agent request"),
    is_agent_inbox,
    read_agent_inbox,
    has_protocol=True,
)
