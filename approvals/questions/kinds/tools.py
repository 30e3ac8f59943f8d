"""A hand-built graph's tool call before it runs, and a tool's result before the model sees it."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import Action, Asked, Kind, Question
from approvals.questions.helpers import (
    always,
    has_type,
    long_text,
    optional_words,
    own_words,
    split,
)
from approvals.questions.tool_calls import Call, call_question, edit_action, summarise


def read_tool_call(asked: Asked) -> Question | None:
    parts, rest = split(asked.fields, tool_call=dict, question=str)
    call, more = split(parts.get("tool_call", {}), name=str, args=dict)
    if len(call) != 2:
        return None
    if more.get("type") == "tool_call":
        del more["type"]
    actions = (
        Action("approve", _("Approve"), always({"action": "continue"}), tone="approve"),
        edit_action(
            asked,
            call["name"],
            call["args"],
            ("tool_call", "args"),
            lambda new: {"action": "update", "data": new},
        ),
        Action(
            "reply",
            _("Give feedback"),
            lambda text: {"action": "feedback", "data": own_words(text)},
            long_text(_("Feedback for the model")),
            help=_("The tool does not run. The model reads this, and may try another call."),
        ),
    )
    shown = Call(call["name"], call["args"], parts.get("question", ""), actions, more)
    return call_question("tool_call", shown, actions, rest)


def read_tool_result(asked: Asked) -> Question | None:
    parts, rest = split(asked.fields, type=str, name=str, args=dict, result=str)
    if not {"name", "args", "result"} <= parts.keys():
        return None
    return Question(
        kind="tool_result",
        title=_("Review what %(tool)s returned") % {"tool": parts["name"]},
        # Never the result: lists are also shown to people who may not read it.
        summary=summarise(parts["args"]),
        parts={"calls": [Call(parts["name"], parts["args"], "", ())], "text": parts["result"]},
        details=rest,
        respelt=lambda sent: sent | {"message": ""} if sent == {"type": "reject"} else sent,
        actions=(
            Action("approve", _("Pass it on"), always({"type": "approve"}), tone="approve"),
            Action(
                "edit",
                _("Replace it"),
                lambda text: {"type": "edit", "content": text},
                long_text(_("What the model sees instead")),
                initial=parts["result"],
            ),
            Action(
                "reject",
                _("Stop the agent"),
                lambda value: {"type": "reject", "message": optional_words(value)},
                long_text(_("Reason")),
                required=False,
                tone="reject",
            ),
        ),
    )


TOOL_CALL = Kind(
    "tool_call",
    gettext_noop("Tool call to check"),
    lambda asked: "tool_call" in asked.fields,
    read_tool_call,
)
TOOL_RESULT = Kind(
    "tool_result",
    gettext_noop("Tool result"),
    has_type("tool_result"),
    read_tool_result,
    hides_result=True,
    is_ours=True,
)
