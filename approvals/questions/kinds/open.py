"""Any payload that no other reader knows. We cannot tell what the graph takes for a refusal."""

from dataclasses import replace

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import Action, Asked, Kind, Question
from approvals.questions.helpers import always, as_given, long_text, plain_question
from approvals.questions.tool_calls import summarise


def open_actions() -> tuple[Action, ...]:
    return (
        Action("reply", _("Reply"), as_given, long_text(_("Your reply")), may_pass_for_yes=True),
        Action("yes", _("Yes"), always(True)),
        Action("no", _("No"), always(False)),
        Action("submit", _("Send a value"), as_given, {}, may_pass_for_yes=True),
    )


def read_open(asked: Asked) -> Question:
    offered = [each for each in open_actions() if _can_match(asked, each.name)]
    question = plain_question("open", asked, offered)
    if not question.summary and isinstance(question.details, dict):
        # So that the queue tells apart two items with one title.
        question = replace(question, summary=summarise(question.details))
    return once_open(question)


def once_open(question: Question) -> Question:
    """For a payload that release 0.1.0 read as `open`. Programs may still answer it that way."""
    return replace(question, unlisted=open_actions())


def _can_match(asked: Asked, action: str) -> bool:
    if not (expects := asked.expects) or action == "submit":
        return True
    if action == "reply":
        return "text" in expects["takes"]
    literals = [way["value"] for way in expects["values"]]
    is_heard = expects["is_tested"] or any(type(each) is bool for each in literals)
    could_be_meant = not (literals or expects["is_worded"])
    is_refused = {"yes": "true", "no": "false"}[action] in expects["refuses"]
    return "boolean" in expects["takes"] and (is_heard or could_be_meant) and not is_refused


OPEN = Kind(
    "open",
    gettext_noop("Open question"),
    lambda asked: True,
    read_open,
    is_unrecognised=True,
    is_made_up=True,
)
