"""The questions of `approvals.ask.ask`. Each answer carries a digest of the details shown."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import Action, Asked, Kind, Question
from approvals.questions.helpers import (
    always,
    editing_schema,
    has_type,
    long_text,
    money_in,
    one_line,
    optional_words,
    replacing,
    split,
    title_from,
)
from approvals.questions.tool_calls import summarise
from workflows.errors import Invalid, Problem
from workflows.lib.values import same


def read_ask(asked: Asked) -> Question | None:
    parts, rest = split(
        asked.fields, type=str, title=str, description=str, details=dict, editable=list, digest=str
    )
    if not {"title", "details", "digest"} <= parts.keys():
        return None
    details, approved = parts["details"], {"approved": True, "digest": parts["digest"]}
    editable = {key: value for key, value in details.items() if key in parts.get("editable", [])}

    def edited(value: dict[str, Any]) -> Any:
        fixed = [key for key in value if key not in editable]
        if changed := [k for k in fixed if k not in details or not same(value[k], details[k])]:
            raise Invalid([Problem((key,), _("This cannot be edited.")) for key in changed])
        return {**approved, "edits": {key: value[key] for key in value if key in editable}}

    def emptied_too(value: dict[str, Any]) -> dict[str, Any]:
        # A form leaves out an optional field that was cleared, which would approve its old value.
        return {key: "" if isinstance(old, str) else None for key, old in editable.items()} | value

    actions = [Action("approve", _("Approve"), always(approved), tone="approve")]
    if editable:
        schema = editing_schema(editable, asked.original("details"))
        schema.pop("required", None)
        label = _("Edit and approve")
        actions.append(
            Action(
                "edit",
                label,
                edited,
                schema,
                initial=editable,
                from_form=emptied_too,
                rewrite=replacing("details", merge=True),
                partial=True,
            )
        )
    actions.append(
        Action(
            "reject",
            _("Reject"),
            lambda value: {**approved, "approved": False, "comment": optional_words(value)},
            long_text(_("Reason")),
            required=False,
            tone="reject",
        )
    )
    return Question(
        kind="ask",
        title=title_from(parts["title"], asked),
        summary=one_line(parts.get("description", "")) or summarise(details),
        parts={
            "prompt": parts["title"],
            "description": parts.get("description", ""),
            "details": details,
        },
        details=rest,
        actions=tuple(actions),
        signed=True,
        facts=details,
        **money_in(details),
    )


ASK = Kind(
    "ask",
    gettext_noop("Request for approval"),
    has_type("ask"),
    read_ask,
    binds_details=True,
    is_ours=True,
)
