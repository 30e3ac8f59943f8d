"""A question that lists its possible answers, in its payload or in its schema."""

import json
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import Action, Asked, Kind, Question, Tone
from approvals.questions.expected import buttons, in_other_words, way_for
from approvals.questions.helpers import always, long_text, optional_words, own_words, plain_question
from approvals.questions.kinds.open import once_open
from approvals.questions.options import MOST_BUTTONS, is_only_wording, listed_in, options_of
from workflows.lib.json_schema import resolve
from workflows.lib.json_schema.shapes import constants, enum_names

TONES: dict[str, Tone] = {"approve": "approve", "reject": "reject"}


def is_choice(asked: Asked) -> bool:
    if "options" in asked.fields:
        return True
    # A payload that also asks for text is answered with text.
    return listed_in(asked.fields) is not None and asked.fields.get("input_type") != "text"


def read_choice(asked: Asked) -> Question | None:
    plain = _of_plain_words(asked)
    needs_more = asked.expects and "text" not in asked.expects["takes"]
    if enum_of(asked) or (plain and not needs_more) or not (key := listed_in(asked.fields)):
        return plain
    listed, expects = asked.fields[key], asked.expects
    options = options_of(listed, asked.original(key), expects)
    actions = buttons(asked, options)
    if expects and expects["other_is_content"] and all(way_for(expects, o.value) for o in options):
        actions.append(in_other_words(expects, actions))
    question = plain_question("choice", asked, actions, [key] if is_only_wording(listed) else [])
    return replace(question, unlisted=plain.actions) if plain else once_open(question)


def enum_of(asked: Asked) -> list[Any]:
    return constants(resolve(asked.schema, asked.schema)) if asked.schema else []


def _of_plain_words(asked: Asked) -> Question | None:
    """Each action is named after its option, and sends just that."""
    listed = asked.fields.get("options")
    are_words = isinstance(listed, list) and all(isinstance(each, str) for each in listed)
    options = enum_of(asked) or (list(dict.fromkeys(listed or [])) if are_words else [])
    named = {each if isinstance(each, str) else json.dumps(each): each for each in options}
    # A name must survive a trip through a form, which changes line ends.
    usable = all(name.strip() and not {"\r", "\n", "\x00"} & set(name) for name in named)
    if not usable or not 0 < len(named) == len(options) <= MOST_BUTTONS:
        return None
    labels = enum_names(resolve(asked.schema, asked.schema)) if asked.schema else []
    actions = [
        _revise(list(named))
        if name == "revise" and asked.schema is None
        else Action(name, label, always(named[name]), tone=TONES.get(name.lower(), "neutral"))
        for name, label in zip(named, labels or named, strict=True)
    ]
    return plain_question("choice", asked, actions, ["options"] if listed == options else [])


def _revise(options: list[str]) -> Action:
    others = {*options, "approve"} - {"revise"}

    def feedback(value: Any) -> str:
        return own_words(value, never=others) if optional_words(value) else "revise"

    return Action("revise", "revise", feedback, long_text(_("What should change?")), required=False)


CHOICE = Kind(
    "choice",
    gettext_noop("Choice"),
    is_choice,
    read_choice,
    actions_are_options=True,
    is_made_up=True,
)
