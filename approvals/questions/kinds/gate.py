"""A yes or no before something risky."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import Action, Asked, Kind, Question
from approvals.questions.helpers import always, money_in, one_line, prompt_of, split, title_from


def is_gate(asked: Asked) -> bool:
    fields = asked.fields
    confirms = fields.get("type") == "tool_confirmation" and isinstance(fields.get("tool"), str)
    return confirms or ("action_details" in fields and "options" not in fields)


def read_gate(asked: Asked) -> Question:
    prompt, rest = prompt_of(asked.payload)
    parts: dict[str, Any] = {}
    if isinstance(rest, dict):
        parts, rest = split(
            rest,
            action_details=object,
            risk_level=str,
            warning=str,
            tool=str,
            action=str,
            params=dict,
        )
        if rest.get("type") == "tool_confirmation":
            del rest["type"]
    about = parts.get("action_details", parts.get("action"))
    named = _("Run %(tool)s?") % {"tool": parts["tool"]} if "tool" in parts else ""
    facts = {**(about if isinstance(about, dict) else {}), **parts.get("params", {})}
    return Question(
        kind="gate",
        title=title_from(prompt or named, asked),
        summary=one_line(about) if isinstance(about, str) else "",
        parts={**parts, "prompt": prompt},
        details=rest,
        facts=facts,
        **money_in(facts),
        actions=(
            Action("approve", _("Approve"), always(True), tone="approve"),
            Action("reject", _("Reject"), always(False), tone="reject"),
        ),
    )


GATE = Kind("gate", gettext_noop("Yes or no"), is_gate, read_gate)
