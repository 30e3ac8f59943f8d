"""Reads a payload into a question. A new payload format is one more reader in `READERS`."""

import logging
from collections.abc import Callable
from dataclasses import replace

from approvals.questions.model import NOTHING, Action, Asked, Effect, Question
from approvals.questions.open import read_open
from approvals.questions.order import read_order

__all__ = ["NOTHING", "READERS", "Action", "Asked", "Effect", "Question", "read"]

logger = logging.getLogger(__name__)

# In the order in which they are tried. A reader returns None for a payload that is not its own.
READERS: dict[str, Callable[[Asked], Question | None]] = {
    "order": read_order,
    "open": read_open,
}


def read(asked: Asked, kind: str | None = None) -> Question:
    """Never fails. With `kind`, the payload is read as that kind, or else as `open`."""
    question = None
    for name, reader in READERS.items():
        if question is None and kind in (None, name):
            try:
                question = reader(asked)
            except Exception:
                logger.exception("The %s reader failed on a payload.", name)
    debug = isinstance(asked.payload, dict) and asked.payload.get("debug") is True
    return replace(question or read_open(asked), response_schema=asked.schema, admins_only=debug)
