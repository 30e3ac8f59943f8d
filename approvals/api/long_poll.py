"""Holds a request until its run comes to rest, with no thread and no database connection.

A view has a thread for as long as it runs. So the view only asks for the wait, which happens here,
outside Django. A GET is then put to Django for the answer, which checks token and rights afresh.
"""

import asyncio
import contextlib
import threading
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _

from approvals import conf
from approvals.api.asgi_types import Application, Message, Receive, Scope, Send
from approvals.api.requests import Request
from workflows.db import threads as db_threads
from workflows.db.compiled import compiled
from workflows.db.user_model import User
from workflows.errors import Refused, TooMany
from workflows.models import Run
from workflows.pubsub import hub, run_topic, urgent

SCOPE_KEY, AGAIN_KEY = "hitl.wait", "hitl.wait.again"
POLL_SECONDS = 1
# A program may well wait for many runs at once.
WAITS_PER_SOCKET = 10

# Set when the server stops. Every wait then ends as if its time were up.
stopping = threading.Event()
# By account.
_waits: Counter[Any] = Counter()


@dataclass
class Wait:
    run_id: UUID | None = None
    account: Any = None
    seconds: float = 0
    # Of the GET that gives the answer.
    path: str = ""
    abandoned: bool = False
    began: float = field(default_factory=time.monotonic)


class CutOff(Exception):
    """Raised in a streamed body, to drop its connection. A clean end would look like all of it."""


class Deferred(Refused):
    """Ends a view whose answer will be thrown away."""

    status = 202


def is_asked_again(request: HttpRequest) -> bool:
    """Whether it is our own GET at the end of a wait. Limits have counted its request already."""
    return AGAIN_KEY in getattr(request, "scope", {})


def require_room(request: Request, seconds: float) -> None:
    """Call this before the request changes anything."""
    if seconds and not is_asked_again(request):
        require_room_for(request.auth)


def require_room_for(user: User) -> None:
    if _waits[user.pk] >= (most := WAITS_PER_SOCKET * conf.SOCKETS_PER_ACCOUNT.value):
        message = _("This account already has %(most)d requests that wait for runs.")
        raise TooMany(message % {"most": most})


@contextlib.contextmanager
def counted(account: Any) -> Iterator[None]:
    """One more request waits. Use this on the server's event loop."""
    _waits[account] += 1
    try:
        yield
    finally:
        _waits[account] -= 1


def answer_at_rest(
    request: HttpRequest, user: User, run_id: UUID, seconds: float, path: str = ""
) -> bool:
    """Hold this response back. Once the wait is over, a GET of `path` gives its body instead.

    For a GET this raises `Deferred`, as nobody would read its first answer. That of a POST is sent
    only if the GET fails. False under a server that cannot hold a response.
    """
    if wait := getattr(request, "scope", {}).get(SCOPE_KEY):
        wait.run_id, wait.account, wait.seconds = run_id, user.pk, seconds
        wait.path = path or request.path
        if request.method == "GET":
            raise Deferred
    return bool(wait)


class WaitForRuns:
    def __init__(self, application: Application) -> None:
        self.application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        wait, first = await self._ask(scope, receive, send)
        deadline, answer = time.monotonic() + wait.seconds, first
        while wait.run_id:
            if wait.abandoned or not await _sit_out(wait, wait.run_id, receive, deadline):
                return
            # The run may be at work again by now, and then the wait goes on.
            left = 0 if stopping.is_set() else max(deadline - time.monotonic(), 0)
            again = {"method": "GET", "path": wait.path, "query_string": b"wait=%f" % left}
            wait, answer = await self._ask(
                {**scope, **again, AGAIN_KEY: True}, _with_empty_body(receive)
            )
        if answer is not first and scope["method"] != "GET":
            # What a POST did has been committed. An error now must not make its caller doubt that.
            is_good = answer[0]["status"] == 200
            answer = (
                [{**answer[0], "status": first[0]["status"]}, *answer[1:]] if is_good else first
            )
        for message in answer:
            await send(message)

    async def _ask(
        self, scope: Scope, receive: Receive, send: Send | None = None
    ) -> tuple[Wait, list[Message]]:
        """The answer goes to `send`. Without that, or if the view asks to wait, it is returned."""
        wait, held = Wait(), list[Message]()

        async def listen() -> Message:
            message = await receive()
            wait.abandoned = message["type"] == "http.disconnect"
            return message

        async def pass_on(message: Message) -> None:
            if send and wait.run_id is None:
                await send(message)
            else:
                held.append(message)

        await self.application({**scope, SCOPE_KEY: wait}, listen, pass_on)
        return wait, held


async def _sit_out(wait: Wait, run_id: UUID, receive: Receive, deadline: float) -> bool:
    """False if the caller has gone. With the body read, that is all that `receive` can say."""
    hang_up = asyncio.ensure_future(receive())
    tasks: list[asyncio.Future[Any]] = [hang_up, asyncio.create_task(_rest(run_id, wait.began))]
    try:
        with counted(wait.account):
            seconds = deadline - time.monotonic()
            await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        return not hang_up.done()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def _rest(run_id: UUID, since: float) -> None:
    """Until the run may be at rest. The view found it at work at some time after `since`."""
    at_rest = urgent(run_topic(run_id))
    # If the database is lost, the view is the one to say so.
    with hub.subscribe(at_rest) as changes, contextlib.suppress(*db_threads.UNREACHABLE):
        while not (stopping.is_set() or hub.heard_since(at_rest, since)):
            await changes.changes(POLL_SECONDS)
            if hub.heard_since(at_rest, since):
                return
            # That news may have been lost.
            if not await db_threads.acall(_is_active, run_id):
                return


def _is_active(run_id: UUID) -> bool:
    return bool(_if_active(run_id=run_id))


@compiled
def _if_active(*, run_id: UUID) -> QuerySet[Run, str]:
    active = Run.objects.filter(pk=run_id, status__in=Run.ACTIVE)
    return active.order_by().values_list("status", flat=True)


def _with_empty_body(receive: Receive) -> Receive:
    first: list[Message] = [{"type": "http.request", "body": b""}]

    async def replay() -> Message:
        return first.pop() if first else await receive()

    return replay
