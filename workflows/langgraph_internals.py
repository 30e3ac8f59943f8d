"""Mends what LangGraph 1.3 gets wrong under sync durability."""

from collections.abc import Generator
from typing import Any

from langgraph.pregel._loop import PregelLoop


class NothingToWaitFor:
    def result(self) -> None:
        return None

    def __await__(self) -> Generator[Any, None, None]:
        yield from ()


def allow_subgraphs_without_checkpoints() -> None:
    """After each step the loop waits for its last save, and crashes if it has never made one."""
    PregelLoop._put_checkpoint_fut = NothingToWaitFor()  # type: ignore[assignment]
