"""Redraws the lists of all open pages together, in rounds, as one change makes them all stale.

In a round, pages share the queries and HTML that they have in common. A round pauses while
decisions and runs are at work, as they need the same interpreter.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from channels.db import database_sync_to_async

from approvals.inbox.shared_reads import sharing
from approvals.live.socket_auth import SignIn, look_up
from workflows.lib.turns import fulfil
from workflows.pubsub import hub

T = TypeVar("T")


class Job(NamedTuple):
    draw: Callable[[], Any]
    sign_in: SignIn | None
    result: asyncio.Future[Any]


# No notice for this long means that no decision is making its way through a run.
LULL_SECONDS = 0.015
# A round may pause for this long in all. It earns half as much again as it spends drawing.
PATIENCE_SECONDS = 0.1
# So many pages share a visit to the thread, and the queries for who is signed in.
PAGES_AT_ONCE = 100

_thread = ThreadPoolExecutor(1, "hitl-lists")
_next: WeakKeyDictionary[asyncio.AbstractEventLoop, list[Job]] = WeakKeyDictionary()
_runners: set[asyncio.Task[None]] = set()


async def in_next_round(draw: Callable[[], T], sign_in: SignIn | None = None) -> T:
    """Run `draw` in the next round. The one under way may have read its rows before the change."""
    loop = asyncio.get_running_loop()
    if loop not in _next:
        _next[loop] = []
        _runners.add(runner := asyncio.create_task(_run_rounds(loop)))
        runner.add_done_callback(_runners.discard)
    result: asyncio.Future[T] = loop.create_future()
    _next[loop].append(Job(draw, sign_in, result))
    return await result


async def _run_rounds(loop: asyncio.AbstractEventLoop) -> None:
    on_thread = database_sync_to_async(sharing, thread_sensitive=False, executor=_thread)
    try:
        while _next[loop]:
            patience = await _give_way(PATIENCE_SECONDS)
            jobs, _next[loop] = _next[loop], []
            made: dict[Hashable, Any] = {}
            for start in range(0, len(jobs), PAGES_AT_ONCE):
                began, some = time.monotonic(), jobs[start : start + PAGES_AT_ONCE]
                _fulfil(some, await on_thread(made, partial(_draw_all, some)))
                await asyncio.sleep(0)  # These pages get theirs before the thread goes on.
                patience = await _give_way(patience + (time.monotonic() - began) / 2)
    finally:
        del _next[loop]


def _draw_all(jobs: list[Job]) -> list[Future[Any]]:
    # If this fails, each page finds out for itself.
    with contextlib.suppress(Exception):
        look_up([job.sign_in for job in jobs if job.sign_in])
    drawn = [Future[Any]() for _job in jobs]
    for job, future in zip(jobs, drawn, strict=True):
        fulfil(future, job.draw)
    return drawn


def _fulfil(jobs: list[Job], drawn: list[Future[Any]]) -> None:
    for job, future in zip(jobs, drawn, strict=True):
        if job.result.cancelled():
            continue
        if error := future.exception():
            job.result.set_exception(error)
        else:
            job.result.set_result(future.result())


async def _give_way(patience: float) -> float:
    """Sleep until runs stop sending changes, for at most `patience` seconds. Return the rest."""
    deadline = time.monotonic() + patience
    while (wait := min(hub.news_at + LULL_SECONDS, deadline) - time.monotonic()) > 0:
        await asyncio.sleep(wait)
    return max(deadline - time.monotonic(), 0)
