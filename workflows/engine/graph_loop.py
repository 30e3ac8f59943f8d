"""The event loop on which graphs run, apart from the one that serves pages and renews leases.

All runs share it, since graphs keep async clients in their modules and those belong to one loop.
"""

import asyncio
import threading
import time
from collections.abc import Coroutine, Hashable
from concurrent.futures import Future
from contextvars import Context
from typing import Any, TypeVar

from asgiref.sync import SyncToAsync, ThreadSensitiveContext, sync_to_async
from django.db import connections

from workflows.db import baton
from workflows.engine import node_threads

T = TypeVar("T")


async def _with_own_orm_thread(work: Coroutine[Any, Any, T]) -> T:
    """Give the attempt a thread for async ORM calls, and close its connection at the end."""
    async with ThreadSensitiveContext() as context:
        try:
            return await work
        finally:
            # Most attempts make no such call, and the thread starts only with the first.
            if context in SyncToAsync.context_to_thread_executor:
                await sync_to_async(connections.close_all)()


class OwnedTask(asyncio.Task[Any]):
    """A task that knows which attempt it belongs to, so that a stalled loop can be blamed.

    Python 3.11 cannot tell a task's context. A weak table of owners would never let go, because an
    owner refers to its tasks through the traceback of a pause.
    """

    owner: object = None


class GraphLoop:
    def __init__(self) -> None:
        self._loop = asyncio.SelectorEventLoop(baton.Selector())
        self._loop.set_default_executor(node_threads.NodeThreads())
        self._loop.set_task_factory(self._make_task)
        self._asked_at: float | None = None
        self._closing = False
        threading.Thread(target=self._serve, name="hitl-graphs", daemon=True).start()

    def start(self, owner: Hashable, work: Coroutine[Any, Any, T]) -> Future[T]:
        context = Context()
        context.run(node_threads.owner.set, owner)
        return context.run(asyncio.run_coroutine_threadsafe, _with_own_orm_thread(work), self._loop)

    def seconds_stalled(self) -> float:
        """For how long an async node has kept the loop to itself, as far as calls of this saw."""
        if (since := self._asked_at) is None:
            since = self._asked_at = time.monotonic()
            self._loop.call_soon_threadsafe(setattr, self, "_asked_at", None)
        return time.monotonic() - since

    def holder(self) -> object:
        """The owner of the work that the loop is busy with."""
        task = asyncio.current_task(self._loop)
        return task.owner if isinstance(task, OwnedTask) else None

    def close(self) -> None:
        self._closing = True
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _make_task(self, loop: Any, work: Any, **options: Any) -> asyncio.Task[Any]:
        context = options.get("context")
        task = OwnedTask(work, loop=loop, **options)
        task.owner = context.get(node_threads.owner) if context else node_threads.owner.get()
        return task

    def _serve(self) -> None:
        asyncio.set_event_loop(self._loop)
        while not self._closing:
            try:
                self._loop.run_forever()
            except (SystemExit, KeyboardInterrupt):
                continue  # An async node raised it. Its run fails, and the others go on.
        if left := asyncio.all_tasks(self._loop):
            for task in left:
                task.cancel()
            self._loop.run_until_complete(asyncio.wait(left, timeout=1))
        self._loop.close()
