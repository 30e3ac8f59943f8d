"""Reads a payload into a question. A new payload format is one more `Kind` in `KINDS`."""

import logging
from collections.abc import Callable
from dataclasses import replace

from django.utils.translation import gettext_noop

from approvals.questions.base import NOTHING, Action, Asked, Effect, Kind, Question
from approvals.questions.expected import with_guarded_reasons
from approvals.questions.kinds import form, from_code
from approvals.questions.kinds.agent_inbox import AGENT_INBOX
from approvals.questions.kinds.ask import ASK
from approvals.questions.kinds.breakpoint import BREAKPOINT
from approvals.questions.kinds.change import CHANGE
from approvals.questions.kinds.choice import CHOICE
from approvals.questions.kinds.debug import DEBUG
from approvals.questions.kinds.fork import FORK
from approvals.questions.kinds.gate import GATE
from approvals.questions.kinds.langchain_hitl import TOOL_APPROVAL, TOOL_BATCH
from approvals.questions.kinds.lists import CHECKLIST, QUESTIONS
from approvals.questions.kinds.mcp_elicitation import ELICITATION
from approvals.questions.kinds.open import OPEN, read_open
from approvals.questions.kinds.order import ORDER, SECOND_LOOK
from approvals.questions.kinds.review import REVIEW, VALIDATION
from approvals.questions.kinds.schema import SCHEMA, TEXT
from approvals.questions.kinds.tools import TOOL_CALL, TOOL_RESULT

__all__ = [
    "FORM",
    "KINDS",
    "NOTHING",
    "Action",
    "Asked",
    "Effect",
    "Question",
    "kind_of",
    "names_where",
    "read",
]

logger = logging.getLogger(__name__)


def _read_from_code(asked: Asked) -> Question | None:
    return from_code.with_answers_from_code(asked, _by_payload(asked))


def _read_form(asked: Asked) -> Question | None:
    if asked.form is None:
        return None
    shown = read(replace(asked, form=None), asked.form["was"])
    if kind_of(shown.shown_as or shown.kind).is_made_up:
        # All of the payload, as the buttons no longer stand for any part of it.
        shown = replace(read_open(asked), unlisted=shown.unlisted)
    return form.with_form(shown, asked.form)


# These two give other actions to a question that one of the other kinds has read.
FROM_CODE = Kind(
    from_code.NAME,
    gettext_noop("Answers read from the code"),
    lambda asked: False,
    _read_from_code,
    actions_are_options=True,
    is_made_up=True,
)
FORM = Kind(
    form.NAME,
    gettext_noop("Defined by an admin"),
    lambda asked: False,
    _read_form,
    actions_are_options=True,
    is_form=True,
)
# In the order in which they are tried.
KINDS: dict[str, Kind] = {
    kind.name: kind
    for kind in (
        *(FORK, BREAKPOINT, TOOL_APPROVAL, TOOL_RESULT, ASK, CHANGE, SECOND_LOOK, SCHEMA),
        *(ORDER, GATE, REVIEW, VALIDATION, DEBUG, TOOL_CALL, TOOL_BATCH, AGENT_INBOX),
        *(ELICITATION, CHOICE, TEXT, QUESTIONS, CHECKLIST, OPEN, FROM_CODE, FORM),
    )
}


def kind_of(name: str) -> Kind:
    """The `Kind` of that name, also for a name that only a later release knows."""
    return KINDS.get(name, OPEN)


def names_where(test: Callable[[Kind], bool]) -> list[str]:
    """The names of the kinds that pass `test`, to filter items by a flag."""
    return [name for name, kind in KINDS.items() if test(kind)]


def read(asked: Asked, kind: str | None = None) -> Question:
    """Turn a payload into a question. With `kind`, that reader is tried first. It never fails."""
    # A breakpoint takes no resume value, so nothing else can stand in for it.
    chosen = _try(KINDS[kind], asked) if kind in KINDS and not asked.is_breakpoint else None
    question = chosen or _by_payload(asked)
    if not chosen and _misses_the_code(question, asked):
        question = _try(FROM_CODE, asked) or question
    if asked.expects and not asked.is_breakpoint:
        guarded = (with_guarded_reasons(each, asked.expects) for each in question.actions)
        question = replace(question, actions=tuple(guarded))
    debug = asked.fields.get("debug") is True
    return replace(question, response_schema=asked.schema, admins_only=debug)


def _by_payload(asked: Asked) -> Question:
    questions = (_try(each, asked) for each in KINDS.values() if each.claims(asked))
    return next(filter(None, questions), None) or read_open(asked)


def _misses_the_code(question: Question, asked: Asked) -> bool:
    """Whether the node's code is seen to expect other answers than its payload suggests."""
    kind = kind_of(question.kind)
    if not asked.expects or asked.schema or kind.is_ours or kind.has_protocol:
        return False
    return kind.is_unrecognised or not from_code.fits(question, asked.expects)


def _try(kind: Kind, asked: Asked) -> Question | None:
    try:
        return kind.read(asked)
    except Exception:
        logger.exception("The %s reader failed on a payload.", kind.name)
        return None
