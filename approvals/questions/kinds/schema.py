"""Questions that say what their answer must be: a schema, one of some options, or text."""

import json
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import Action, Asked, Kind, Question, Tone
from approvals.questions.helpers import (
    always,
    as_given,
    long_text,
    optional_words,
    own_words,
    prompt_of,
    title_from,
)
from approvals.questions.kinds.gate import read_gate
from workflows.lib.json_schema import resolve
from workflows.lib.json_schema.shapes import constants, enum_names

TONES: dict[str, Tone] = {"approve": "approve", "reject": "reject"}
# Past this, a schema's options are better picked from a list than from buttons.
MOST_BUTTONS = 200


def read_schema(asked: Asked) -> Question | None:
    if asked.schema is None:
        return None
    if _enum(asked):
        if choice := read_choice(asked):
            return choice
    elif resolve(asked.schema, asked.schema).get("type") == "boolean":
        return read_gate(asked)
    return _question("schema", asked, Action("submit", _("Submit"), as_given, asked.schema))


def read_choice(asked: Asked) -> Question | None:
    listed = asked.fields.get("options")
    are_words = isinstance(listed, list) and all(isinstance(each, str) for each in listed)
    options = _enum(asked) or (list(dict.fromkeys(listed or [])) if are_words else [])
    named = {each if isinstance(each, str) else json.dumps(each): each for each in options}
    # A name must survive a trip through a form, which changes line ends.
    usable = all(name.strip() and not {"\r", "\n", "\x00"} & set(name) for name in named)
    if not usable or not 0 < len(named) == len(options) <= MOST_BUTTONS:
        return None
    labels = enum_names(resolve(asked.schema, asked.schema)) if asked.schema else []
    actions = [
        _revise(list(named))
        if name == "revise" and asked.schema is None
        else _option(name, label, named[name])
        for name, label in zip(named, labels or named, strict=True)
    ]
    return _question("choice", asked, *actions, shown=["options"] if listed == options else [])


def read_text(asked: Asked) -> Question:
    reply = Action("reply", _("Reply"), as_given, long_text(_("Your reply")))
    return _question("text", asked, reply, shown=["input_type"] if _wants_text(asked) else [])


def _question(
    kind: str, asked: Asked, *actions: Action, shown: list[str] | None = None
) -> Question:
    prompt, rest = prompt_of(asked.payload)
    if shown:
        rest = {key: value for key, value in rest.items() if key not in shown}
    return Question(
        kind, title_from(prompt, asked), actions, parts={"prompt": prompt}, details=rest
    )


def _enum(asked: Asked) -> list[Any]:
    return constants(resolve(asked.schema, asked.schema)) if asked.schema else []


def _option(name: str, label: str, option: Any) -> Action:
    return Action(name, label, always(option), tone=TONES.get(name.lower(), "neutral"))


def _revise(options: list[str]) -> Action:
    others = {*options, "approve"} - {"revise"}

    def feedback(value: Any) -> str:
        return own_words(value, never=others) if optional_words(value) else "revise"

    return Action("revise", "revise", feedback, long_text(_("What should change?")), required=False)


def _wants_text(asked: Asked) -> bool:
    return asked.fields.get("input_type") == "text"


SCHEMA = Kind("schema", gettext_noop("Form"), lambda asked: asked.schema is not None, read_schema)
CHOICE = Kind(
    "choice",
    gettext_noop("Choice"),
    lambda asked: "options" in asked.fields,
    read_choice,
    actions_are_options=True,
)
TEXT = Kind("text", gettext_noop("Free text"), _wants_text, read_text, is_free_text=True)
