"""A question with the buttons or fields that an admin has defined for its node."""

from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _

from approvals.questions.base import Action, Question, Tone, with_actions
from approvals.questions.helpers import always, as_given, bare, long_text, own_words
from workflows.errors import Invalid
from workflows.lib.values import same

NAME = "form"
# In an answer's value, this stands for a text that the reviewer writes.
TEXT = "$text"


def with_form(shown: Question, form: dict[str, Any]) -> Question:
    return replace(with_actions(shown, NAME, actions_of(form)), unlisted=shown.unlisted)


def actions_of(form: dict[str, Any]) -> list[Action]:
    if "schema" in form:
        return [Action("submit", _("Submit"), as_given, form["schema"])]
    return [_action(answer, form["answers"]) for answer in form["answers"]]


def filled(value: Any, text: str) -> Any:
    if isinstance(value, dict):
        return {key: filled(each, text) for key, each in value.items()}
    if isinstance(value, list):
        return [filled(each, text) for each in value]
    return value.replace(TEXT, text) if isinstance(value, str) else value


def _action(answer: dict[str, Any], answers: list[dict[str, Any]]) -> Action:
    value = answer["value"]
    tone: Tone = answer.get("tone") or ("reject" if answer["name"] == "reject" else "neutral")
    plain = Action(
        answer["name"], answer["label"], always(value), tone=tone, refuses=tone == "reject"
    )
    if same(filled(value, ""), value):
        return plain

    def resume(text: str) -> Any:
        sent = filled(value, own_words(text))
        for other in answers:
            # A reason of "go" must not reach the graph as the approval "go".
            if other is not answer and same(_folded(sent), _folded(other["value"])):
                message = _(
                    "The workflow would read “%(word)s” as another action. Use other words."
                )
                raise Invalid(message % {"word": text})
        return sent

    schema = long_text(_("Reason") if tone == "reject" else _("Your text"))
    return replace(plain, resume=resume, schema=schema)


def _folded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _folded(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_folded, value))
    return bare(value) if isinstance(value, str) else value
