"""Answers that wait for a thread. They wait on the event loop, with no thread or connection."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator

from django.http import StreamingHttpResponse
from django.utils import translation

from approvals.api import long_poll
from approvals.langgraph_api.requests import Request
from approvals.threads.following import Event, Follower
from workflows.db import threads as db_threads
from workflows.lib.strict_json import dumps
from workflows.pubsub import SubscriptionElsewhere, hub, run_topic

TICK_SECONDS = 1
# This often a quiet answer shows that it is alive, and looks for news of which no message came.
HEARTBEAT_SECONDS = 5
# This often it checks its token and rights even with nothing to send.
RECHECK_SECONDS = 30
HEARTBEAT = ": heartbeat\n\n"


class Waiting:
    def __init__(
        self, request: Request, follower: Follower, on_hang_up: Callable[[], None] | None = None
    ) -> None:
        self._follower, self._on_hang_up = follower, on_hang_up
        self._caller, self._language = request.auth, translation.get_language()
        self._looked_at = -math.inf

    def as_events(self, location: str) -> StreamingHttpResponse:
        """Server-sent events. A client that loses the connection goes on at `location`."""
        return _response(self._events(), "text/event-stream", location)

    def as_result(self, location: str) -> StreamingHttpResponse:
        return _response(self._result(), "application/json", location)

    async def _events(self) -> AsyncIterator[str]:
        with self._noting_hang_up():
            # The headers, which name the run, leave with the first bytes.
            yield HEARTBEAT
            async with contextlib.aclosing(self._follow()) as batches:
                async for events in batches:
                    yield "".join(map(_as_text, events)) or HEARTBEAT

    async def _result(self) -> AsyncIterator[str]:
        with self._noting_hang_up():
            yield "\n"
            async with contextlib.aclosing(self._follow()) as batches:
                async for _events in batches:
                    yield "\n"
        yield dumps(self._follower.result)

    async def _follow(self) -> AsyncGenerator[list[Event]]:
        """The events as they come. An empty list is a sign of life."""
        follower, user = self._follower, None if self._caller.is_node else self._caller.user
        news, sent_at = SubscriptionElsewhere([run_topic(follower.thread_id)]), time.monotonic()
        with hub.notifying(news), long_poll.counted(user.pk) if user else contextlib.nullcontext():
            has_changed = True
            while not follower.is_over:
                if user and long_poll.stopping.is_set():
                    raise long_poll.CutOff
                is_quiet = time.monotonic() - sent_at >= HEARTBEAT_SECONDS
                events = await self._news(has_changed, may_have=is_quiet or not hub.is_live)
                if events or is_quiet:
                    yield events
                    sent_at = time.monotonic()
                if not (follower.is_over or follower.has_more):
                    has_changed = bool(await news.changes(TICK_SECONDS))

    async def _news(self, has_changed: bool, *, may_have: bool) -> list[Event]:
        follower, now = self._follower, time.monotonic()
        must_look = has_changed or follower.has_more or now - self._looked_at >= RECHECK_SECONDS
        try:
            if must_look or (may_have and await db_threads.acall(follower.has_news)):
                events, self._looked_at = await db_threads.acall(self._look), now
                return events
        except db_threads.UNREACHABLE:
            follower.is_over, follower.has_more = False, True
            await asyncio.sleep(TICK_SECONDS)
        return []

    @contextlib.contextmanager
    def _noting_hang_up(self) -> Iterator[None]:
        try:
            yield
        except (asyncio.CancelledError, GeneratorExit):
            if self._on_hang_up and not (self._follower.is_over or long_poll.stopping.is_set()):
                db_threads.submit(self._on_hang_up)
            raise

    def _look(self) -> list[Event]:
        with translation.override(self._language):
            return self._follower.look()


def _response(body: AsyncIterator[str], content_type: str, location: str) -> StreamingHttpResponse:
    # The last header tells nginx to pass each piece on at once.
    headers = {"Location": location, "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(body, f"{content_type}; charset=utf-8", headers=headers)


def _as_text(event: Event) -> str:
    # A node's name is in its subgraph's events, and must not end the line.
    name = " ".join(event.name.splitlines())
    return f"event: {name}\ndata: {dumps(event.data)}\nid: {event.place}\n\n"
