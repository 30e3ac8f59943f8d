"""Several questions at once, and steps to tick."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext

from approvals.questions.base import Action, Asked, Kind, Question
from approvals.questions.helpers import long_text, one_line, plain_question, prompt_of
from approvals.questions.kinds.open import once_open
from approvals.questions.options import listed_in, options_of
from approvals.questions.tool_calls import summarise
from approvals.questions.words import worded
from workflows.lib.json_schema import Schema
from workflows.lib.values import jsonable, placed

MOST_PARTS = 50
IDS = ("id", "key", "name", "field")
SEVERAL = ("multiple", "multi", "multiSelect", "multi_select", "allow_multiple")
WORDING = ("description", "title", "label", "text", "step", "task", "name", "content")
UNTICKED = ("disabled", "skipped", "rejected", False)


def read_questions(asked: Asked) -> Question | None:
    if not (listed := _listed(asked, "questions")):
        return None
    parts = [each if isinstance(each, dict) else {"question": each} for each in listed]
    texts = [one_line(prompt_of(each)[0] or _wording(each)) for each in parts]
    if not all(texts):
        return None
    names = _names(parts, texts)
    schema = {
        "type": "object",
        "properties": {
            n: _field(p) | {"title": t} for n, p, t in zip(names, parts, texts, strict=True)
        },
        "required": [
            n for n, p in zip(names, parts, strict=True) if p.get("required") is not False
        ],
        "additionalProperties": False,
    }

    def resume(given: dict[str, Any]) -> Any:
        answers = [given.get(name, "") for name in names]
        lines = (f"{text} {_in_words(each)}" for text, each in zip(texts, answers, strict=True))
        if entry := _entry_path(asked):
            about = (
                {"id": name, "question": text} for name, text in zip(names, texts, strict=True)
            )
            return placed(entry[0], list(map(partial(placed, entry[1]), answers, about)))
        return _shaped(asked, as_object=given, as_list=answers, as_text="\n".join(lines))

    count = ngettext("%(count)d question", "%(count)d questions", len(parts)) % {
        "count": len(parts)
    }
    action = Action("answer", _("Send"), resume, schema, is_main=True)
    return _question("questions", asked, action, "questions", count, " ".join(texts))


def read_checklist(asked: Asked) -> Question | None:
    if not (steps := _listed(asked, "steps")):
        return None
    texts = [one_line(_wording(s) or summarise(s) if isinstance(s, dict) else s) for s in steps]
    numbers = list(range(1, len(steps) + 1))
    schema = {
        "type": "array",
        "title": _("Steps to take"),
        "items": {"enum": numbers, "enumNames": texts},
        "uniqueItems": True,
        "default": [number for number in numbers if _is_ticked(steps[number - 1])],
    }

    def resume(ticked: list[int]) -> Any:
        chosen = [int(number) - 1 for number in sorted(ticked)]
        lines = "\n".join(f"- {texts[index]}" for index in chosen)
        # For a model to read, so it is not translated.
        text = f"Take only these steps:\n{lines}" if chosen else "Take none of the steps."
        kept = [_switched_on(asked.original("steps", index)) for index in chosen]
        return _shaped(asked, as_object=None, as_list=kept, as_text=text)

    def ticked_in(sent: Any) -> list[list[int]]:
        while isinstance(sent, dict) and len(sent) == 1:
            [sent] = sent.values()
        if isinstance(sent, str):
            return [[n for n in numbers if f"- {texts[n - 1]}" in sent.splitlines()]]
        given = sent if isinstance(sent, list) else []
        return [[n for n in numbers if _switched_on(steps[n - 1]) in given]]

    action = Action("answer", _("Send"), resume, schema, is_main=True, values_for=ticked_in)
    return _question("checklist", asked, action, "steps", _("Which steps?"), "; ".join(texts))


def _listed(asked: Asked, key: str) -> list[Any]:
    listed = asked.fields.get(key)
    if key == "questions" and isinstance(asked.payload, list):
        are_asked = all(isinstance(each, dict) and "question" in each for each in asked.payload)
        listed = asked.payload if are_asked else None
    if not isinstance(listed, list) or len(listed) > MOST_PARTS:
        return []
    return listed if all(isinstance(each, str | dict) and each for each in listed) else []


def _claims(key: str) -> Callable[[Asked], bool]:
    """Code that compares the answer with literals wants a verdict on the whole list."""
    return lambda asked: bool(_listed(asked, key)) and not (asked.expects or {}).get("values")


def _question(kind: str, asked: Asked, action: Action, key: str, title: str, line: str) -> Question:
    parts = [each for each in _listed(asked, key) if isinstance(each, dict)]
    said_by_form = {"question", "options", "choices", "status", "required", *IDS, *SEVERAL}
    says_more = any(len(each.keys() - said_by_form) > (key == "steps") for each in parts)
    shown = plain_question(kind, asked, [action], [key] if asked.fields and not says_more else [])
    title = shown.title if shown.parts["prompt"] else title
    details = shown.details if asked.fields or says_more else None
    return once_open(replace(shown, title=title, summary=one_line(line), details=details))


def _shaped(asked: Asked, *, as_object: Any, as_list: list[Any], as_text: str) -> Any:
    """The answer in the shape that the code is seen to use."""
    wanted, path = (asked.expects or {}).get("type"), []
    fields = asked.expects["other"]["fields"] if asked.expects else []
    if fields and not any(each["path"][0] in (0, *(as_object or ())) for each in fields):
        wanted, path = fields[0]["type"] or "list", fields[0]["path"]
    is_list = wanted == "list" or as_object is None
    return placed(path, as_text if wanted == "text" else as_list if is_list else as_object)


def _entry_path(asked: Asked) -> tuple[list[Any], list[Any]] | None:
    """For code that reads `answer["all"][0]["text"]`: the keys before and after the index."""
    for path in (
        (each["path"] for each in asked.expects["other"]["fields"]) if asked.expects else ()
    ):
        if 0 in path:
            return path[: path.index(0)], path[path.index(0) + 1 :]
    return None


def _names(parts: list[dict[str, Any]], texts: list[str]) -> list[str]:
    """The key of each answer: the question's own id, or else its text."""
    by_id: list[list[Any]] = [[each.get(key) for each in parts] for key in IDS]
    for names in [*by_id, texts]:
        if all(type(each) in (str, int) for each in names) and len({*map(str, names)}) == len(
            parts
        ):
            return list(map(str, names))
    return [f"{number}. {text}" for number, text in enumerate(texts, 1)]


def _field(part: dict[str, Any]) -> Schema:
    if not (key := listed_in(part)):
        kind = part.get("type")
        return {"type": kind} if kind in ("boolean", "number", "integer") else long_text("")
    options = options_of(part[key], part[key])
    # An option that has only a label and a description is known by its label.
    values = [each.label if isinstance(each.value, dict) else each.value for each in options]
    one = {"enum": values, "enumNames": [each.label or worded(each.value) for each in options]}
    is_several = any(part.get(each) is True for each in SEVERAL)
    return {"type": "array", "items": one, "uniqueItems": True} if is_several else one


def _wording(part: dict[str, Any]) -> str:
    return next((part[key] for key in WORDING if isinstance(part.get(key), str)), "")


def _in_words(answer: Any) -> str:
    return ", ".join(map(str, answer)) if isinstance(answer, list) else str(jsonable(answer))


def _is_ticked(step: Any) -> bool:
    marks = (step.get(key) for key in ("status", "enabled")) if isinstance(step, dict) else ()
    return not any(mark in UNTICKED for mark in marks)


def _switched_on(step: Any) -> Any:
    if _is_ticked(step):
        return step
    return step | {key: on for key, on in [("status", "enabled"), ("enabled", True)] if key in step}


QUESTIONS = Kind(
    "questions",
    gettext_noop("Several questions"),
    _claims("questions"),
    read_questions,
    is_made_up=True,
)
CHECKLIST = Kind(
    "checklist", gettext_noop("Steps to tick"), _claims("steps"), read_checklist, is_made_up=True
)
