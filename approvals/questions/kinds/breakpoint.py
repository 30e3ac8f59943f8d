"""A static breakpoint or a `NodeInterrupt`. It takes no answer, but the state can be edited."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import Action, Asked, Kind, Question
from approvals.questions.helpers import always, cancelling, money_in, plain_question
from approvals.questions.state_edit import edit_action, next_calls
from approvals.questions.tool_calls import summarise


def read_breakpoint(asked: Asked) -> Question | None:
    if not asked.is_breakpoint:
        return None
    payload, is_raised = asked.payload, "raised" in asked.payload
    state: dict[str, Any] = payload["state"] if isinstance(payload["state"], dict) else {}
    actions = [
        # Trying again with the same state approves nothing, and usually stops here again.
        Action("continue", _("Try again"), always(None))
        if is_raised
        else Action("continue", _("Continue"), always(None), tone="approve"),
        cancelling(_("Cancel the run")),
    ]
    if asked.expects:
        label = _("Edit and try again") if is_raised else _("Edit and continue")
        actions.insert(0 if is_raised else 1, edit_action(label, state, asked.expects))
    before, after = (", ".join(payload[side]) for side in ("before", "after"))
    title = _("Paused before %(nodes)s") if before else _("Paused after %(nodes)s")
    raised = plain_question("", Asked(payload.get("raised"), node=asked.node), [])
    calls = next_calls(state)
    return Question(
        kind="breakpoint",
        title=raised.title if raised.parts["prompt"] else title % {"nodes": before or after},
        summary="; ".join(f"{each['name']} ({summarise(each['args'])})" for each in calls),
        parts=payload | raised.parts | {"fields": _without_conversation(state)},
        details=raised.details,
        actions=tuple(actions),
        facts=state,
        next_calls=calls,
        **money_in(calls[0]["args"] if len(calls) == 1 and "amount" not in state else state),
    )


def _without_conversation(state: dict[str, Any]) -> dict[str, Any]:
    """The page shows that as a transcript. It may also hold a result that is under review."""
    listed = state.get("messages")
    is_chat = isinstance(listed, list) and all(isinstance(each, dict) for each in listed)
    return {key: value for key, value in state.items() if not (is_chat and key == "messages")}


BREAKPOINT = Kind(
    "breakpoint",
    gettext_noop("Breakpoint"),
    lambda asked: asked.is_breakpoint,
    read_breakpoint,
    is_debugging=True,
    is_ours=True,
)
