"""Reads a payload into a question. A new payload format is one more `Kind` in `KINDS`."""

import logging
from collections.abc import Callable
from dataclasses import replace

from approvals.questions.base import NOTHING, Action, Asked, Effect, Kind, Question
from approvals.questions.kinds.agent_inbox import AGENT_INBOX
from approvals.questions.kinds.ask import ASK
from approvals.questions.kinds.debug import BREAKPOINT, DEBUG
from approvals.questions.kinds.fork import FORK
from approvals.questions.kinds.gate import GATE
from approvals.questions.kinds.langchain_hitl import TOOL_APPROVAL, TOOL_BATCH
from approvals.questions.kinds.mcp_elicitation import ELICITATION
from approvals.questions.kinds.open import OPEN, read_open
from approvals.questions.kinds.order import ORDER
from approvals.questions.kinds.review import REVIEW, VALIDATION
from approvals.questions.kinds.schema import CHOICE, SCHEMA, TEXT
from approvals.questions.kinds.tools import TOOL_CALL, TOOL_RESULT

__all__ = [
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

# In the order in which they are tried.
KINDS: dict[str, Kind] = {
    kind.name: kind
    for kind in (
        *(FORK, BREAKPOINT, TOOL_APPROVAL, TOOL_RESULT, ASK, SCHEMA),
        *(ORDER, GATE, REVIEW, VALIDATION, DEBUG, TOOL_CALL, TOOL_BATCH, AGENT_INBOX),
        *(ELICITATION, CHOICE, TEXT, OPEN),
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
    chosen = [KINDS[kind]] if kind in KINDS and not asked.is_breakpoint else []
    claiming = (each for each in KINDS.values() if each.claims(asked))
    questions = (_try(each, asked) for group in (chosen, claiming) for each in group)
    question = next(filter(None, questions), None) or read_open(asked)
    debug = asked.fields.get("debug") is True
    return replace(question, response_schema=asked.schema, admins_only=debug)


def _try(kind: Kind, asked: Asked) -> Question | None:
    try:
        return kind.read(asked)
    except Exception:
        logger.exception("The %s reader failed on a payload.", kind.name)
        return None
