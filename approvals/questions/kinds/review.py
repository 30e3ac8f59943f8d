"""A text to pass as it is, or to rewrite."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import NOTHING, Action, Asked, Kind, Question
from approvals.questions.helpers import (
    always,
    excerpt,
    has_type,
    long_text,
    one_line,
    own_words,
    replacing,
    split,
)


def read_review(asked: Asked) -> Question | None:
    payload = {"content": asked.payload} if isinstance(asked.payload, str) else asked.fields
    parts, rest = split(payload, type=str, content=str, instruction=str)
    if "content" not in parts:
        return None
    return Question(
        kind="review",
        title=one_line(parts.get("instruction", "")) or _("Review this text"),
        summary=excerpt(parts["content"]),
        parts={"prompt": parts.get("instruction", ""), "text": parts["content"]},
        details=rest,
        actions=(
            Action("approve", _("Approve"), always(parts["content"]), tone="approve"),
            Action(
                "edit",
                _("Edit and approve"),
                own_words,
                long_text(_("Your version")),
                initial=parts["content"],
                rewrite=replacing("content") if asked.fields else replacing(),
            ),
        ),
    )


def read_validation(asked: Asked) -> Question | None:
    if "agent_output" not in asked.fields:
        return None
    # An output that is not text stays among the details.
    parts, rest = split(asked.fields, type=str, agent_output=str, question=str)
    if rest.get("options") == ["accurate", "inaccurate"]:
        del rest["options"]
    return Question(
        kind="validation",
        title=one_line(parts.get("question", "")) or _("Is this answer accurate?"),
        summary=excerpt(parts.get("agent_output", "")),
        parts={"prompt": parts.get("question", ""), "text": parts.get("agent_output", "")},
        details=rest,
        actions=(
            Action("approve", _("It is accurate"), always("accurate"), tone="approve"),
            Action(
                "edit",
                _("Correct it"),
                # The graph would store "inaccurate" as the corrected answer.
                lambda text: own_words(text, never=["accurate", "inaccurate"]),
                long_text(_("The corrected answer")),
                initial=parts.get("agent_output", NOTHING),
                rewrite=replacing("agent_output"),
            ),
        ),
    )


REVIEW = Kind(
    "review", gettext_noop("Text to review"), has_type("review"), read_review, is_one_text=True
)
VALIDATION = Kind(
    "validation",
    gettext_noop("Answer to validate"),
    has_type("validation"),
    read_validation,
    is_one_text=True,
)
