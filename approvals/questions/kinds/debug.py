"""A pause that lets a developer look at a run's state."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import NOTHING, Action, Asked, Kind, Question
from approvals.questions.helpers import (
    always,
    editing_schema,
    one_line,
    replacing,
    split,
)
from workflows.lib.values import keep_types, same


def read_debug(asked: Asked) -> Question:
    parts, rest = split(asked.fields, debug=bool, current_state=dict, message=str)
    state = parts.get("current_state", {})
    original = asked.original("current_state") if state else {}
    schema = editing_schema(state, original)
    schema.pop("required", None)

    def update(value: dict[str, Any]) -> Any:
        return keep_types(value, original if isinstance(original, dict) else state)

    def changed_only(value: dict[str, Any]) -> dict[str, Any]:
        # Sending back a whole state would double every field that has a reducer.
        return {k: v for k, v in value.items() if k not in state or not same(v, state[k])}

    return Question(
        kind="debug",
        title=one_line(parts.get("message", "")) or _("Paused in %(node)s") % {"node": asked.node},
        parts={"prompt": parts.get("message", ""), "state": state},
        details=rest if asked.fields else asked.payload,
        actions=(
            Action("continue", _("Continue"), always("continue"), tone="approve"),
            Action(
                "edit",
                _("Change the state"),
                update,
                schema,
                initial=state or NOTHING,
                help=_("Only the fields that you change are sent, as an update to the state."),
                from_form=changed_only,
                rewrite=replacing("current_state", merge=True) if state else None,
                partial=True,
            ),
        ),
    )


DEBUG = Kind(
    "debug",
    gettext_noop("Debugging pause"),
    lambda asked: asked.fields.get("debug") is True,
    read_debug,
    is_debugging=True,
)
