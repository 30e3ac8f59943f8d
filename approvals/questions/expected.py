"""Makes actions whose values fit what the graph's code does with its answer (`Pause.expects`)."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext as _

from approvals.questions import words
from approvals.questions.base import NOTHING, Action, Asked
from approvals.questions.helpers import always, editing_schema, long_text, own_words
from approvals.questions.labels import label
from workflows.errors import Invalid
from workflows.graphs.answers.expectation import Expectation, Field, Way
from workflows.lib.json_schema import Schema
from workflows.lib.values import keep_types, placed, same

# Programs send these to an `open` item with a value of their own, so no option can have the name.
RESERVED = ("reply", "submit")
NOTE = re.compile(r"(^|_)(note|comment|reason|remark|feedback|message|rationale)s?$")
EDITED = re.compile(r"^(edited|new|updated|modified|revised|corrected|final)_")
SCHEMAS: dict[str, Schema] = {
    "number": {"type": "number"},
    "boolean": {"type": "boolean"},
    "list": {"type": "array", "items": {"type": "string"}},
    "object": {"type": "object"},
}
# A literal that ends so, such as "edit:", is the start of a text.
PREFIX_ENDS = (":", "：")
LONGEST_NAME = 100


@dataclass(frozen=True)
class Option:
    # What the code compares, and where in the answer it looks for that.
    value: Any
    key: Sequence[str | int] = ()
    name: Any = None
    label: str = ""
    help: str = ""


def way_for(expects: Expectation, value: Any) -> Way | None:
    """How the code goes on for this value, if it is one that the code looks for."""
    exact = (way for way in expects["values"] if same(way["value"], value))
    loose = (way for way in expects["values"] if way["any_case"])
    spelt_alike = (way for way in loose if _spelt(way["value"]) == _spelt(value))
    return next(exact, None) or next(spelt_alike, None)


def buttons(asked: Asked, options: Sequence[Option]) -> list[Action]:
    """An action for each option, with fields for whatever else the code then reads."""
    actions: list[Action] = []
    for number, option in enumerate(options, 1):
        said = option.value if option.name is None else option.name
        tone = words.tone_of(said)
        action = Action(
            _name(said, number, [*RESERVED, *(each.name for each in actions)]),
            option.label or words.worded(said),
            always(answer := placed(option.key, option.value)),
            tone=tone,
            help=option.help,
            refuses=tone == "reject",
        )
        if (expects := asked.expects) and option.key:
            way = way_for(expects, option.value) or expects["other"]
            fields = [each for each in way["fields"] if each["path"] != option.key]
            action = _with_fields(action, asked, answer, fields, words.sense(said))
        elif isinstance(answer, str) and answer.rstrip().endswith(PREFIX_ENDS):
            action = replace(action, resume=answer.__add__, schema=long_text(_("Your text")))
        if tone == "reject" and expects and _may_not_refuse(expects, option.value, action):
            action = replace(action, is_unproven=True)
        actions.append(action)
    return actions


def _may_not_refuse(expects: Expectation, value: Any, action: Action) -> bool:
    """A word that the code does not know refuses only where all that it knows are yeses."""
    if way_for(expects, value):
        return False
    return bool(action.rewrite) or not all(words.sense(way["value"]) for way in expects["values"])


def with_guarded_reasons(action: Action, expects: Expectation) -> Action:
    """So that "I cannot approve this" does not reach code that looks for "approve" in it."""
    sought = [w for w in expects["values"] if w["also_at"] and words.sense(w["value"]) is not False]
    if not (
        sought and action.schema is not None and (action.is_refusal or action.tone == "reject")
    ):
        return action

    def resume(value: Any) -> Any:
        sent = action.resume(value)
        text = _spelt(found) if isinstance(found := part_at(sent, expects["key"]), str) else ""
        for way in sought:
            word = _spelt(way["value"])
            if word in text if way["also_at"] == "within" else text.startswith(word):
                message = _(
                    "The workflow would read “%(word)s” as another action. Use other words."
                )
                raise Invalid(message % {"word": way["value"]})
        return sent

    return replace(action, resume=resume)


def part_at(value: Any, path: list[str | int]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def in_other_words(expects: Expectation, actions: Sequence[Action]) -> Action:
    """For code that uses a text which is none of its literals, as it would feedback."""
    key, literals = expects["key"], [str(way["value"]) for way in expects["values"]]
    senses = set(map(words.sense, literals))
    is_unsure = expects["is_tested"] or (expects["keeps_other"] and True not in senses)
    return Action(
        _name("other", 0, [each.name for each in actions]) if key else "reply",
        _("Reply") if expects["keeps_other"] else _("Something else"),
        (lambda text: placed(key, own_words(text, never=literals))) if key else lambda text: text,
        long_text(_("Your reply")),
        may_pass_for_yes=is_unsure,
    )


def fill_in(asked: Asked, fields: Sequence[Field]) -> Action:
    """For code that only reads some keys of its answer."""
    action = Action("answer", _("Send"), always({}), is_main=True)
    return _with_fields(action, asked, {}, fields, None)


def _with_fields(
    action: Action, asked: Asked, answer: Any, fields: Sequence[Field], sense: bool | None
) -> Action:
    for each in filter(lambda field: field["required"] and _is_note(field), fields):
        answer = placed(each["path"], "", answer)
    if sense is True:
        # As in `answer["approved"] and answer["confirmed"]`.
        for each in [f for f in fields if f["type"] == "boolean" and words.sense(f["path"][-1])]:
            answer = placed(each["path"], True, answer)
            fields = [other for other in fields if other is not each]
        # Going ahead stays one click, unless the code cannot do without something.
        fields = [each for each in fields if each["required"] and not _is_note(each)]
    if not fields:
        return replace(action, resume=always(answer))
    named = {".".join(map(str, each["path"])): each for each in fields}
    shown = {name: key for name, each in named.items() if (key := _shown_in(asked, each))}
    properties = {name: _schema(asked, each, shown.get(name)) for name, each in named.items()}
    needed = [name for name, each in named.items() if each["required"] and not _is_note(each)]
    initial = {name: asked.fields[key] for name, key in shown.items()}

    def resume(value: Any) -> Any:
        whole = answer
        for name, given in ({} if value is NOTHING else value).items():
            given = keep_types(given, asked.original(shown[name])) if name in shown else given
            whole = placed(named[name]["path"], given, whole)
        return whole

    def rewrite(payload: Any, value: Any) -> Any:
        return payload | {shown.get(name, name): given for name, given in value.items()}

    schema = {"type": "object", "properties": properties, "required": needed}
    action = replace(
        action,
        resume=resume,
        schema=schema | {"additionalProperties": False},
        required=bool(needed),
        initial=initial or NOTHING,
        rewrite=rewrite if shown else None,
    )
    [(first, only), *others] = properties.items()
    return action if others or only.get("type") != "string" else _as_one_text(action, first, only)


def _as_one_text(action: Action, name: str, schema: Schema) -> Action:
    """So that its value is the text itself, as a reason's is everywhere else."""
    resume: Callable[[Any], Any] = action.resume
    rewrite = action.rewrite
    return replace(
        action,
        resume=lambda text: resume(text if text is NOTHING else {name: text}),
        schema=schema,
        initial=action.initial if action.initial is NOTHING else action.initial[name],
        rewrite=rewrite and (lambda payload, text: rewrite(payload, {name: text})),
    )


def _shown_in(asked: Asked, field: Field) -> str | None:
    """The key of the payload that this field is a new value for."""
    name = str(field["path"][-1])
    keys = [field["default_from"] or "", *([] if _is_note(field) else [name, EDITED.sub("", name)])]
    return next((key for key in keys if asked.fields.get(key) is not None), None)


def _schema(asked: Asked, field: Field, shown: str | None) -> Schema:
    title = {"title": label(field["path"][-1])}
    if shown:
        return editing_schema(asked.fields[shown], asked.original(shown)) | title
    if field["options"] and field["type"] != "boolean":
        return {"enum": field["options"]} | title
    return SCHEMAS.get(field["type"], long_text("")) | title


def _is_note(field: Field) -> bool:
    return field["type"] in ("", "text") and bool(NOTE.search(str(field["path"][-1]).lower()))


def _name(value: Any, number: int, taken: Sequence[str]) -> str:
    name = {True: "yes", False: "no"}[value] if isinstance(value, bool) else value
    name = name if isinstance(name, str) else json.dumps(name)
    # A name must survive a trip through a form, which changes line ends.
    if name in taken or not name.strip() or not name.isprintable() or len(name) > LONGEST_NAME:
        name = f"option-{number}"
    while name in taken:
        name += "-"
    return name


def _spelt(value: Any) -> str:
    return str(value).strip().casefold()
