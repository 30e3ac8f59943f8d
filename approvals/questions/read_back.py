"""Finds the answers that give a resume value, for clients that send the value itself.

Guesses come from the value's parts and from where each action puts what it is given. A guess counts
only if the action makes that very value from it, so a wrong one can do no harm.
"""

import contextlib
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any
from uuid import uuid4

from django.utils.translation import gettext as _

from approvals.questions.base import NOTHING, Action, Effect, Question
from workflows.errors import Invalid, Problem, Refused
from workflows.lib.values import jsonable, keep_types, same

MOST_PARTS = 40
SCALARS = (str, int, float, type(None))
# Stands for a reviewer's text while we look where an action puts that.
MARK = uuid4().hex


def answers_giving(question: Question, resume: Any) -> list[tuple[Action, Any]]:
    """Each offered action that can give `resume`, with the value that it needs for that.

    Raises `Invalid` where the question's own protocol can say what is wrong.
    """
    resume = _unsigned(question, question.respelt(resume))
    found = []
    for action in question.actions:
        for value in _guesses(action, resume):
            if _gives(question, action, value, resume):
                found.append((action, value))
                break
    return found


def comment_in(question: Question, resume: Any) -> str:
    said = resume.get("comment") if question.signed and isinstance(resume, dict) else None
    if not isinstance(said, str | None):
        raise Invalid([Problem(("comment",), _("This must be text."))])
    return said or ""


def _unsigned(question: Question, resume: Any) -> Any:
    """Without what `decide` adds. So no client can sign in another's name."""
    if not (question.signed and isinstance(resume, dict)):
        return resume
    return {key: value for key, value in resume.items() if key not in ("comment", "decided_by")}


def _gives(question: Question, action: Action, value: Any, resume: Any) -> bool:
    try:
        made = _unsigned(question, action.answer(value))
    except Refused:
        return False
    # JSON has no decimals or dates, and JavaScript writes 5.0 as 5.
    return made is not Effect.CANCEL_RUN and same(made, keep_types(resume, made))


def _guesses(action: Action, resume: Any) -> Iterator[Any]:
    yield NOTHING
    if action.schema is not None:
        yield from chain(action.values_for(resume), _by_marks(action, resume))
        yield from islice(_parts(resume), MOST_PARTS)


def _parts(value: Any) -> Iterator[Any]:
    """The outermost first."""
    level = [value]
    while level:
        yield from level
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [part for each in inside if not isinstance(each, SCALARS) for part in each]


def _by_marks(action: Action, resume: Any) -> Iterator[Any]:
    """Give the action a mark for its text, or for each field, and read those places of `resume`."""
    names = list((action.schema or {}).get("properties", {}))
    marks = {name: f"{MARK}{number}{MARK}" for number, name in enumerate(names or [""])}
    with contextlib.suppress(Refused, TypeError, ValueError, AttributeError, KeyError):
        pattern = jsonable(action.resume(marks if names else marks[""]))
        found = dict(_marked(pattern, resume))
        if names:
            yield {name: found[number] for number, name in enumerate(names) if number in found}
        else:
            yield found[0]


def _marked(pattern: Any, value: Any) -> Iterator[tuple[int, Any]]:
    """The number of each mark in `pattern`, with what `value` has in its place."""
    if isinstance(pattern, dict) and isinstance(value, dict):
        for key in pattern.keys() & value.keys():
            yield from _marked(pattern[key], value[key])
    elif isinstance(pattern, list) and isinstance(value, list):
        for pair in zip(pattern, value, strict=False):
            yield from _marked(*pair)
    elif isinstance(pattern, str) and MARK in pattern:
        head, *middle, last, tail = pattern.split(MARK)
        if not (head or middle or tail):
            yield int(last), value
        elif isinstance(value, str):
            rest = value.removeprefix(head).removesuffix(tail)
            for number, words in zip(middle[::2], middle[1::2], strict=True):
                text, _, rest = rest.partition(words)
                yield int(number), text
            yield int(last), rest
