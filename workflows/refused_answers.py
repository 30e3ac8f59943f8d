"""Lets a node turn down the answer that it has just taken. This module needs no Django.

LangGraph stores an answer as soon as `interrupt()` returns it, and would hand a node the same
one for ever. So a worker keeps a refused answer out of the checkpoint, and the question is open
again, with the reason.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from langgraph.config import get_config
from langgraph.errors import GraphInterrupt

from workflows.langgraph_internals import AnyInterrupt, running_levels

# Under this key a worker passes the answers of its present call of the graph, by task id.
DELIVERIES = "__hitl_deliveries"


@dataclass(frozen=True)
class Delivery:
    """An answer that no checkpoint holds yet."""

    answer: Any
    question: AnyInterrupt
    note_refusal: Callable[[str], None]

    def refuse(self, reason: str) -> NoReturn:
        """Ask the same question again. Call this before anything has acted on the answer."""
        self.note_refusal(reason)
        raise GraphInterrupt((self.question,))


def delivery() -> Delivery | None:
    """The answer that the running task was resumed with. None also outside HITL Desk's worker."""
    deliveries: dict[str, Delivery] = get_config()["configurable"].get(DELIVERIES, {})
    _node, task_id = running_levels()[-1]
    return deliveries.get(task_id)
