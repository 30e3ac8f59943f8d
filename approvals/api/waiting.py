"""Holds a request until its run comes to rest, with no thread and no database connection.

Django keeps a thread for each request under way, even for an async view. So the view only asks
for the wait, which happens here, outside Django. The request is then put to Django again, and its
token and rights are checked afresh.
"""

import asyncio
import contextlib
from dataclasses import dataclass
from uuid import UUID

from django.http import HttpRequest

from approvals.api.asgi import Application, Message, Receive, Scope, Send
from workflows import database
from workflows.live import hub, run_topic
from workflows.models import Run

SCOPE_KEY = "hitl.wait"
POLL_SECONDS = 1


@dataclass
class Wait:
    run_id: UUID | None = None
    seconds: float = 0
    abandoned: bool = False


def answer_at_rest(request: HttpRequest, run_id: UUID, seconds: float) -> None:
    """Have this response dropped, and the view called once more when the wait is over."""
    if wait := getattr(request, "scope", {}).get(SCOPE_KEY):
        wait.run_id, wait.seconds = run_id, seconds


class WaitForRuns:
    def __init__(self, application: Application) -> None:
        self.application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        wait = Wait()

        async def listen() -> Message:
            message = await receive()
            wait.abandoned = message["type"] == "http.disconnect"
            return message

        async def send_unless_waiting(message: Message) -> None:
            if wait.run_id is None:
                await send(message)

        await self.application({**scope, SCOPE_KEY: wait}, listen, send_unless_waiting)
        if wait.run_id is None or wait.abandoned:
            return
        # The body has been read, so all that is left to hear is that the caller has gone.
        tasks = [asyncio.create_task(listen()), asyncio.create_task(_rest(wait.run_id))]
        try:
            await asyncio.wait(tasks, timeout=wait.seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        if not wait.abandoned:
            await self.application(scope, _with_empty_body(receive), send)


async def _rest(run_id: UUID) -> None:
    # If the database is lost, the view is the one to say so.
    with hub.subscribe(run_topic(run_id)) as changes, contextlib.suppress(*database.UNREACHABLE):
        while await database.acall(_is_active, run_id):
            await changes.changes(POLL_SECONDS)


def _is_active(run_id: UUID) -> bool:
    return Run.objects.filter(pk=run_id, status__in=Run.ACTIVE).exists()


def _with_empty_body(receive: Receive) -> Receive:
    first: list[Message] = [{"type": "http.request", "body": b""}]

    async def replay() -> Message:
        return first.pop() if first else await receive()

    return replay
