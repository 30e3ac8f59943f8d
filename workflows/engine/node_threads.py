"""The threads on which sync nodes run. Each run has a share of its own, so none can take them all.

Python cannot end a thread. One that hangs is simply left, and the pool starts others as needed.
"""

import threading
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from django.db import connections
from langgraph.config import get_config

from workflows.langgraph_internals import levels_of
from workflows.lib.turns import fulfil

T = TypeVar("T")

# Further parallel branches wait for one of these to end.
THREADS_A_RUN = 32

# Whose work the calling code is doing.
owner: ContextVar[Hashable] = ContextVar("owner", default=None)


@dataclass
class Share:
    threads: int = 0
    waiting: deque[tuple[Future[Any], Callable[[], Any]]] = field(default_factory=deque)


class NodeThreads(ThreadPoolExecutor):
    """asyncio insists on this base class, but we start the threads, as it would start too many."""

    def __init__(self) -> None:
        super().__init__()
        # The in-trays of the threads that have nothing to do. None ends a thread.
        self._idle: list[SimpleQueue[tuple[Hashable, Share] | None]] = []
        self._is_closed = False
        self._shares: dict[Hashable, Share] = {}
        self._sharing = threading.Lock()

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        key, future = (owner.get(), _depth()), Future[T]()
        with self._sharing:
            share = self._shares.setdefault(key, Share())
            share.waiting.append((future, partial(_as_a_node, partial(function, *args, **kwargs))))
            if share.threads < THREADS_A_RUN:
                (self._idle.pop() if self._idle else self._new_thread()).put((key, share))
                share.threads += 1
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._sharing:
            self._is_closed = True
            while self._idle:
                self._idle.pop().put(None)

    def _new_thread(self) -> SimpleQueue[Any]:
        tray = SimpleQueue[Any]()
        threading.Thread(None, self._serve, "hitl-node", [tray], daemon=True).start()
        return tray

    def _serve(self, tray: SimpleQueue[Any]) -> None:
        while given := tray.get():
            self._work_off(*given)
            del given  # An idle thread must not keep the last run's state alive.
            with self._sharing:
                if self._is_closed:
                    return
                self._idle.append(tray)

    def _work_off(self, key: Hashable, share: Share) -> None:
        while True:
            with self._sharing:
                if not share.waiting:
                    share.threads -= 1
                    if not share.threads:
                        del self._shares[key]
                    return
                job = share.waiting.popleft()
            fulfil(*job)


def _depth() -> int:
    """Each level has its own share. Else nodes that wait for their `@task`s could hold it all."""
    try:
        return len(levels_of(get_config()["configurable"].get("checkpoint_ns", "")))
    except (RuntimeError, KeyError):  # The caller is in no node.
        return 0


def _as_a_node(function: Callable[[], T]) -> T:
    try:
        return function()
    except SystemExit as error:
        raise RuntimeError(f"The node called exit({error.code!r}).") from error
    finally:
        connections.close_all()
