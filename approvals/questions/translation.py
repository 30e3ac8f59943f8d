"""Puts a workflow's known phrases into the reader's language. No value that is sent changes."""

from dataclasses import replace
from typing import Any

from approvals.questions.base import Action, Question
from approvals.questions.helpers import one_line
from approvals.questions.markdown import headline
from workflows.lib.phrasebook import Phrasebook, phrasebook_of

# The parts of a question that are the graph's own wording. The others are data to be judged, and
# are never translated.
SPOKEN = ("prompt", "message", "description", "warning", "action")


def reworded(question: Question, workflow: str) -> Question:
    if not (book := phrasebook_of(workflow)):
        return question
    spoken = {key: text for key in SPOKEN if isinstance(text := question.parts.get(key), str)}
    parts = question.parts | {k: phrasebook_of(workflow, k).say(v) for k, v in spoken.items()}
    if "calls" in parts:
        say = phrasebook_of(workflow, "description").say
        parts["calls"] = [
            replace(call, description=say(call.description), actions=_actions(call.actions, book))
            for call in question.parts["calls"]
        ]
    # A title or a summary may be a user's own text, so it changes only with the part it repeats.
    prompted = "prompt" in spoken and question.title == _title(spoken.pop("prompt"))
    lines = {one_line(text): one_line(parts[key]) for key, text in spoken.items()}
    return replace(
        question,
        title=_title(parts["prompt"]) if prompted else question.title,
        summary=lines.get(question.summary, question.summary),
        parts=parts,
        actions=_actions(question.actions, book),
    )


def reworded_schema(schema: Any, book: Phrasebook) -> Any:
    """It accepts the same values. Only its titles, descriptions and options' labels differ."""
    if not book or not isinstance(schema, dict):
        return schema
    said = dict(schema)
    for key in ("title", "description"):
        if isinstance(said.get(key), str):
            said[key] = book.say(said[key])
    for key in ("properties", "$defs"):
        if key in said:
            said[key] = {name: reworded_schema(each, book) for name, each in said[key].items()}
    for name, field in said.get("properties", {}).items():
        # A form labels a field that has no title by its name.
        if (title := book.say(name.capitalize())) != name.capitalize() and isinstance(field, dict):
            field.setdefault("title", title)
    if any(isinstance(each, str) and book.say(each) != each for each in said.get("enum", ())):
        said["oneOf"] = [{"const": each, "title": book.say(str(each))} for each in said.pop("enum")]
    return said


def _title(prompt: str) -> str:
    return one_line(headline(prompt)[0])


def _actions(actions: tuple[Action, ...], book: Phrasebook) -> tuple[Action, ...]:
    return tuple(
        replace(each, label=book.say(each.label), schema=reworded_schema(each.schema, book))
        for each in actions
    )
