"""Serves each HTTP request on one of a few lasting threads.

Django's own ASGI handler starts a thread and opens a database connection for every request, and
passes it between that thread and the event loop twice for each middleware. Our views are all sync,
so one trip is enough.
"""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import IO, Any, TypeVar, cast

from django.core import signals
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler, get_script_prefix
from django.db import close_old_connections
from django.http import HttpResponseBase
from django.urls import set_script_prefix

from approvals.api.asgi_types import Receive, Scope, Send
from approvals.api.long_poll import CutOff
from workflows.lib.turns import Turns, fulfil

T = TypeVar("T")

# The most request threads. The default pool has a connection for each, and four for the worker.
THREADS = 16
# A request that is still running after this long no longer keeps the next from starting.
HEAD_START_SECONDS = 0.02
# In a message to our own server: drop the connection. Any other server ends the body there.
CUT_OFF = "hitl.cut_off"


class Handler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._jobs = Turns[tuple[Future[Any], Callable[[], Any]]](HEAD_START_SECONDS)
        self._threads: list[threading.Thread] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = await self.read_body(receive)
        except RequestAborted:
            return
        response = await self._on_thread(self._respond, scope, body)
        if not response.streaming:
            await self.send_response(response, send)
            return
        sending = asyncio.create_task(self.send_response(response, send))
        hang_up = asyncio.ensure_future(receive())
        try:
            await asyncio.wait([sending, hang_up], return_when=asyncio.FIRST_COMPLETED)
            if sending.done():
                sending.result()
        except CutOff:
            await send({"type": "http.response.body", CUT_OFF: True})
        finally:
            sending.cancel()
            hang_up.cancel()
            await self._on_thread(response.close)

    def _respond(self, scope: Scope, body: IO[bytes]) -> HttpResponseBase:
        with body:
            set_script_prefix(get_script_prefix(scope))
            signals.request_started.send(type(self), scope=scope)
            request, refusal = self.create_request(scope, body)
            response = self.get_response(request) if request else cast(HttpResponseBase, refusal)
        # Either way this thread hands its connection back to the pool.
        (close_old_connections if response.streaming else response.close)()
        return response

    async def _on_thread(self, function: Callable[..., T], *args: Any) -> T:
        """In a copy of the context, so that one request's language never reaches the next."""
        while len(self._threads) < THREADS:
            self._threads.append(threading.Thread(None, self._serve, "hitl-web", daemon=True))
            self._threads[-1].start()
        future = Future[T]()
        self._jobs.put((future, partial(contextvars.copy_context().run, function, *args)))
        return await asyncio.wrap_future(future)

    def _serve(self) -> None:
        while job := self._jobs.take():
            fulfil(*job)
            del job  # An idle thread must not keep the last response alive.
