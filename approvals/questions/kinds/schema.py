"""Questions that say what their answer must be: a schema, or text."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import Action, Asked, Kind, Question
from approvals.questions.helpers import as_given, long_text, plain_question
from approvals.questions.kinds.choice import enum_of, read_choice
from approvals.questions.kinds.gate import read_gate
from workflows.lib.json_schema import resolve


def read_schema(asked: Asked) -> Question | None:
    if asked.schema is None:
        return None
    if enum_of(asked):
        if choice := read_choice(asked):
            return choice
    elif resolve(asked.schema, asked.schema).get("type") == "boolean":
        return read_gate(asked)
    return plain_question("schema", asked, [Action("submit", _("Submit"), as_given, asked.schema)])


def read_text(asked: Asked) -> Question:
    reply = Action("reply", _("Reply"), as_given, long_text(_("Your reply")))
    return plain_question("text", asked, [reply], ["input_type"] if _wants_text(asked) else [])


def _wants_text(asked: Asked) -> bool:
    return asked.fields.get("input_type") == "text"


SCHEMA = Kind("schema", gettext_noop("Form"), lambda asked: asked.schema is not None, read_schema)
TEXT = Kind("text", gettext_noop("Free text"), _wants_text, read_text, is_free_text=True)
