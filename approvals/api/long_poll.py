"""Holds a request until its run comes to rest, with no thread and no database connection.

A view has a thread for as long as it runs. So the view only asks for the wait, which happens here,
outside Django. A GET is then put to Django for the answer, which checks token and rights afresh.
"""

import asyncio
import contextlib
import threading
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _

from approvals import conf
from approvals.api.asgi_types import Application, Message, Receive, Scope, Send
from workflows.db import threads as db_threads
from workflows.db.compiled import compiled
from workflows.db.user_model import User
from workflows.errors import TooMany
from workflows.models import Run
from workflows.pubsub import hub, run_topic, urgent

SCOPE_KEY = "hitl.wait"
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


def require_room(user: User, seconds: float) -> None:
    """Call this before the request changes anything."""
    most = WAITS_PER_SOCKET * conf.SOCKETS_PER_ACCOUNT.value
    if seconds and _waits[user.pk] >= most:
        message = _("This account already has %(most)d requests that wait for runs.")
        raise TooMany(message % {"most": most})


def answer_at_rest(
    request: HttpRequest, user: User, run_id: UUID, seconds: float, path: str = ""
) -> None:
    """Hold this response back. Once the wait is over, a GET of `path` gives its body instead."""
    if wait := getattr(request, "scope", {}).get(SCOPE_KEY):
        wait.run_id, wait.account, wait.seconds = run_id, user.pk, seconds
        wait.path = path or request.path


class WaitForRuns:
    def __init__(self, application: Application) -> None:
        self.application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        wait, held = Wait(), list[Message]()

        async def listen() -> Message:
            message = await receive()
            wait.abandoned = message["type"] == "http.disconnect"
            return message

        async def send_unless_waiting(message: Message) -> None:
            if wait.run_id is None:
                await send(message)
            else:
                held.append(message)

        await self.application({**scope, SCOPE_KEY: wait}, listen, send_unless_waiting)
        if wait.run_id is None or wait.abandoned:
            return
        # The body has been read, so all that is left to hear is that the caller has gone.
        tasks = [asyncio.create_task(listen()), asyncio.create_task(_rest(wait.run_id))]
        _waits[wait.account] += 1
        try:
            await asyncio.wait(tasks, timeout=wait.seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            _waits[wait.account] -= 1
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        if not wait.abandoned:
            for message in await self._answer(scope, receive, wait.path, held):
                await send(message)

    async def _answer(
        self, scope: Scope, receive: Receive, path: str, held: list[Message]
    ) -> list[Message]:
        answer: list[Message] = []

        async def keep(message: Message) -> None:
            answer.append(message)

        again = {**scope, "method": "GET", "path": path, "query_string": b"wait=0"}
        await self.application(again, _with_empty_body(receive), keep)
        if answer[0]["status"] == 200:
            return [{**answer[0], "status": held[0]["status"]}, *answer[1:]]
        # What a POST did has been committed, so an error now must not make its caller doubt that.
        return answer if scope["method"] == "GET" else held


async def _rest(run_id: UUID) -> None:
    # If the database is lost, the view is the one to say so.
    at_rest = urgent(run_topic(run_id))
    with hub.subscribe(at_rest) as changes, contextlib.suppress(*db_threads.UNREACHABLE):
        while await db_threads.acall(partial(_if_active, run_id=run_id)):
            if stopping.is_set():
                return
            await changes.changes(POLL_SECONDS)


@compiled
def _if_active(*, run_id: UUID) -> QuerySet[Run, str]:
    active = Run.objects.filter(pk=run_id, status__in=Run.ACTIVE)
    return active.order_by().values_list("status", flat=True)


def _with_empty_body(receive: Receive) -> Receive:
    first: list[Message] = [{"type": "http.request", "body": b""}]

    async def replay() -> Message:
        return first.pop() if first else await receive()

    return replay
