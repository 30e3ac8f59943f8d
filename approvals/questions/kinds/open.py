"""Any payload that no other reader knows. We cannot tell what the graph takes for a refusal."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import Action, Asked, Kind, Question
from approvals.questions.helpers import always, as_given, long_text, prompt_of, title_from


def read_open(asked: Asked) -> Question:
    prompt, details = prompt_of(asked.payload)
    return Question(
        kind="open",
        title=title_from(prompt, asked),
        parts={"prompt": prompt},
        details=details,
        actions=(
            Action("reply", _("Reply"), as_given, long_text(_("Your reply"))),
            Action("yes", _("Yes"), always(True)),
            Action("no", _("No"), always(False)),
            Action("submit", _("Send a value"), as_given, {}),
        ),
    )


OPEN = Kind(
    "open", gettext_noop("Open question"), lambda asked: True, read_open, is_unrecognised=True
)
