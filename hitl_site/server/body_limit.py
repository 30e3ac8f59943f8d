"""Stops reading a request at its size limit. Django would spool all of it before looking.

This is for other ASGI servers. `hitl serve` refuses sooner, in `hitl_site.server.requests`.
"""

from django.conf import settings
from django.urls import reverse

from approvals.api.asgi_types import Application, Message, Receive, Scope, Send
from approvals.inbox import discussion
from hitl_site.api.middleware import is_api
from workflows.imports.tables import MOST_BYTES
from workflows.lib.strict_json import MAX_BYTES


def limit_for(path: str) -> int:
    """The largest body that someone who is signed in may send there."""
    if is_api(path):
        return MAX_BYTES
    if path == reverse("hitl:imports"):
        return MOST_BYTES + MAX_BYTES
    if path.endswith("/comment"):
        return discussion.MOST_BYTES + MAX_BYTES
    return int(settings.DATA_UPLOAD_MAX_MEMORY_SIZE)


def too_large(limit: int) -> str:
    return f"This request is larger than the limit of {limit / MAX_BYTES:g} MB."


class BodyLimit:
    def __init__(self, application: Application) -> None:
        self.application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if is_api(scope["path"].removeprefix(scope.get("root_path", ""))):
            # One byte too many is all that the API needs to refuse it, once it knows the caller.
            await self.application(_untyped(scope), _cut_at(MAX_BYTES + 1, receive), send)
            return
        limit, size = limit_for(scope["path"]), 0

        # Bytes are counted as they come, as a chunked body declares no length.
        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            return message if size <= limit else {"type": "http.disconnect"}

        await self.application(scope, receive_within_limit, send)
        if size > limit:
            headers = [(b"content-type", b"text/plain; charset=utf-8")]
            await send({"type": "http.response.start", "status": 413, "headers": headers})
            await send({"type": "http.response.body", "body": too_large(limit).encode()})


def _untyped(scope: Scope) -> Scope:
    """The request without its Content-Type, whose charset Django would decode the query by."""
    headers = [header for header in scope["headers"] if header[0] != b"content-type"]
    return {**scope, "headers": headers}


def _cut_at(room: int, receive: Receive) -> Receive:
    async def receive_the_start() -> Message:
        nonlocal room
        while (message := await receive())["type"] == "http.request":
            if room:
                body = message.get("body", b"")[:room]
                room -= len(body)
                more = bool(room and message.get("more_body"))
                return {**message, "body": body, "more_body": more}
        return message

    return receive_the_start
