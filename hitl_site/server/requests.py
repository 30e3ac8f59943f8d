"""Refuses a large body as it arrives. Daphne would take in all of it before the desk saw any."""

import asyncio
import io
import json
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote

from channels.db import database_sync_to_async
from daphne.http_protocol import WebRequest
from django.core.handlers.asgi import ASGIRequest

from approvals.api.base import why_unavailable
from approvals.live.socket_auth import SignIn
from hitl_site.api.middleware import NO_TOKEN, is_api, token_of
from hitl_site.server.body_limit import limit_for, too_large

# The most that is taken from someone who is not signed in.
SMALL_BYTES = 128 * 1024
NOT_SIGNED_IN = "Only someone who is signed in may send this much. Sign in, and send it again."
# Closing at once would reset the connection, and a client that is still sending would never read
# the refusal. So for this long, the rest of its body is read and thrown away.
LINGER_SECONDS = 10


class Request(WebRequest):  # type: ignore[misc]
    """Twisted calls `gotLength`, then `handleContentChunk` for each piece, then `process`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Twisted's own parsing of a form takes twelve times its size, and nobody reads the result.
        super().__init__(*args, **kwargs, parsePOSTFormSubmission=False)
        self._size, self._limit, self._is_refused = 0, SMALL_BYTES, False
        self._sign_in_check: asyncio.Task[None] | None = None

    def gotLength(self, length: int | None) -> None:
        """`length` is None for a body that comes in chunks."""
        super().gotLength(length)
        self._admit(length or 0)

    def handleContentChunk(self, data: bytes) -> None:
        self._size += len(data)
        self._admit(self._size)
        if not self._is_refused and self._size <= self._limit:
            super().handleContentChunk(data)

    def process(self) -> None:
        if self._sign_in_check and not self._sign_in_check.done():
            self._sign_in_check.add_done_callback(lambda check: self.process())
        elif self._is_refused:
            self.loseConnection()
        elif self.channel is not None:
            super().process()

    def handle_exception(self, exception: BaseException) -> None:
        """A download that fails midway is cut off. Daphne would leave its reader waiting."""
        if self._response_started:
            self.transport.abortConnection()
        else:
            super().handle_exception(exception)

    @property
    def _path(self) -> str:
        # Twisted gives the request its path only once the body is in.
        return unquote(self._target.partition(b"?")[0].decode(errors="replace"))

    def _admit(self, size: int) -> None:
        if size <= SMALL_BYTES or self._is_refused:
            return
        if not self._sign_in_check:
            self._target = self.channel._path
            self._limit = limit_for(self._path)
            # Until this has its answer, what arrives goes to a temporary file.
            self._sign_in_check = asyncio.ensure_future(self._require_sign_in(size))
        if self._size > self._limit and self._sign_in_check.done():
            self._refuse(413, too_large(self._limit))

    async def _require_sign_in(self, size: int) -> None:
        headers = [
            (name.lower(), value)
            for name, values in self.requestHeaders.getAllRawHeaders()
            for value in values
            if name.lower() in (b"authorization", b"x-api-key", b"cookie")
        ]
        try:
            is_known = bool(headers) and await _is_signed_in(self._path, headers)
        except Exception as failure:
            self._refuse(503, why_unavailable(failure), "Retry-After: 5")
            return
        if not is_known and is_api(self._path):
            self._refuse(401, str(NO_TOKEN), "WWW-Authenticate: Bearer")
        elif max(size, self._size) > self._limit:
            self._refuse(413, too_large(self._limit))
        elif not is_known:
            self._refuse(413, NOT_SIGNED_IN)

    def _refuse(self, status: int, message: str, *headers: str) -> None:
        was_refused, self._is_refused = self._is_refused, True
        if was_refused or self.channel is None:
            return
        self.content.truncate(0)
        kind, text = "text/plain", message
        if is_api(self._path):
            kind, text = "application/json", json.dumps({"detail": message})
        lines = [
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}",
            f"Content-Type: {kind}; charset=utf-8",
            f"Content-Length: {len(text.encode())}",
            *("Connection: close", *headers, "", text),
        ]
        self.channel.write("\r\n".join(lines).encode())
        asyncio.get_running_loop().call_later(LINGER_SECONDS, self.transport.abortConnection)


@database_sync_to_async  # type: ignore[untyped-decorator]
def _is_signed_in(path: str, headers: list[tuple[bytes, bytes]]) -> bool:
    request = ASGIRequest({"path": path, "method": "POST", "headers": headers}, io.BytesIO())
    return (token_of(request) if is_api(path) else SignIn(request).user()) is not None
