"""Redraws the lists of all open pages together, in rounds, as one change makes them all stale.

In a round, pages share the queries and HTML that they have in common. A round pauses while
decisions and runs are at work, as they need the same interpreter.
"""

import asyncio
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from channels.db import database_sync_to_async

from approvals.inbox.shared_reads import sharing
from workflows.pubsub import hub

T = TypeVar("T")
Job = tuple[Callable[[], Any], asyncio.Future[Any]]

# No notice for this long means that no decision is making its way through a run.
LULL_SECONDS = 0.015
# A round may pause for this long in all. Each second that it spends drawing earns it another.
PATIENCE_SECONDS = 0.1

_thread = ThreadPoolExecutor(1, "hitl-lists")
_next: WeakKeyDictionary[asyncio.AbstractEventLoop, list[Job]] = WeakKeyDictionary()
_runners: set[asyncio.Task[None]] = set()


async def in_next_round(draw: Callable[[], T]) -> T:
    """Run `draw` in the next round. The one under way may have read its rows before the change."""
    loop = asyncio.get_running_loop()
    if loop not in _next:
        _next[loop] = []
        _runners.add(runner := asyncio.create_task(_run_rounds(loop)))
        runner.add_done_callback(_runners.discard)
    result: asyncio.Future[T] = loop.create_future()
    _next[loop].append((draw, result))
    return await result


async def _run_rounds(loop: asyncio.AbstractEventLoop) -> None:
    on_thread = database_sync_to_async(sharing, thread_sensitive=False, executor=_thread)
    try:
        while _next[loop]:
            patience = await _give_way(PATIENCE_SECONDS)
            jobs, _next[loop] = _next[loop], []
            made: dict[Hashable, Any] = {}
            for draw, result in jobs:
                began = time.monotonic()
                if not result.cancelled():
                    await _fulfil(result, on_thread(made, draw))
                patience = await _give_way(patience + time.monotonic() - began)
    finally:
        del _next[loop]


async def _fulfil(result: asyncio.Future[Any], drawing: Any) -> None:
    try:
        drawn = await drawing
    except Exception as error:
        if not result.cancelled():
            result.set_exception(error)
    else:
        if not result.cancelled():
            result.set_result(drawn)


async def _give_way(patience: float) -> float:
    """Sleep until runs stop sending changes, for at most `patience` seconds. Return the rest."""
    deadline = time.monotonic() + patience
    while (wait := min(hub.news_at + LULL_SECONDS, deadline) - time.monotonic()) > 0:
        await asyncio.sleep(wait)
    return max(deadline - time.monotonic(), 0)
