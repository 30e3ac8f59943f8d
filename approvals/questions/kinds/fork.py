"""Whether a fork may start, when it has an edited state or builds on an earlier answer."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import Action, Asked, Kind, Question
from approvals.questions.helpers import always, cancelling, money_in, one_line


def is_fork(asked: Asked) -> bool:
    # Only we make a breakpoint's payload, so no graph can pose as a fork.
    return asked.is_breakpoint and asked.fields.get("type") == "fork"


def read_fork(asked: Asked) -> Question | None:
    if not is_fork(asked):
        return None
    fork = asked.payload
    changed = ", ".join(dict.fromkeys(str(change["path"][0]) for change in fork["changes"]))
    return Question(
        kind="fork",
        title=_("Start a fork of %(run)s?") % {"run": fork["title"] or fork["original"][:8]},
        summary=one_line(_("Changes %(fields)s") % {"fields": changed}) if changed else "",
        parts=fork,
        **money_in(fork["state"]),
        actions=(
            Action("approve", _("Approve"), always(None), tone="approve"),
            cancelling(_("Reject")),
        ),
    )


FORK = Kind(
    "fork", gettext_noop("Fork to approve"), is_fork, read_fork, starts_fork=True, is_ours=True
)
