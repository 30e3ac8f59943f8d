"""Has the graphs' event loop and the shared commits take turns.

Side by side they would hand the interpreter over at every statement, while the commit holds its
locks. In turns, every run in hand takes its step, and then one commit saves them all. Neither waits
long for the other, as a node may block the loop, and a commit may wait for a lock.
"""

import contextlib
import selectors
import threading
from collections.abc import Iterator
from typing import Any

MOST_SECONDS = 0.03

# Each is clear while the other side should wait.
_loop_rests, _commits_rest = threading.Event(), threading.Event()
_loop_rests.set()
_commits_rest.set()


class Selector(selectors.DefaultSelector):
    """For the graphs' loop, which asks its selector what to do next between any two callbacks."""

    def select(self, timeout: float | None = None) -> Any:
        if timeout != 0:
            _loop_rests.set()
        ready = super().select(timeout)
        if not _commits_rest.is_set():
            _commits_rest.wait(MOST_SECONDS)
            _commits_rest.set()
        _loop_rests.clear()
        return ready

    def close(self) -> None:
        _loop_rests.set()
        super().close()


def wait_for_graphs() -> None:
    """Until they have brought all that they have to commit."""
    _loop_rests.wait(MOST_SECONDS)


@contextlib.contextmanager
def holding_graphs() -> Iterator[None]:
    _commits_rest.clear()
    try:
        yield
    finally:
        _commits_rest.set()
