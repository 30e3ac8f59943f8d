"""Any payload that no other reader knows. We cannot tell what the graph takes for a refusal."""

from django.utils.translation import gettext as _

from approvals.questions.common import always, as_given, long_text, one_line, split
from approvals.questions.model import Action, Asked, Question

PROMPT_KEYS = ("question", "prompt", "message", "title", "instruction")


def read_open(asked: Asked) -> Question:
    prompt, details = prompt_of(asked)
    return Question(
        kind="open",
        title=one_line(prompt) or untitled(asked),
        parts={"prompt": prompt},
        details=details,
        actions=(
            Action("reply", _("Reply"), as_given, long_text(_("Your reply"))),
            Action("yes", _("Yes"), always(True)),
            Action("no", _("No"), always(False)),
            Action("submit", _("Send a value"), as_given, {}),
        ),
    )


def prompt_of(asked: Asked) -> tuple[str, object]:
    """The words that read as the question, and the rest of the payload."""
    if isinstance(asked.payload, str):
        return asked.payload, None
    if isinstance(asked.payload, dict):
        for key in PROMPT_KEYS:
            parts, rest = split(asked.payload, **{key: str})
            if parts:
                return parts[key], rest
    return "", asked.payload


def untitled(asked: Asked) -> str:
    return _("Question from %(node)s") % {"node": asked.node}
