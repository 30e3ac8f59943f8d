"""Sends a file as it is written."""

from collections.abc import AsyncIterator, Iterator

from django.core.handlers.asgi import ASGIRequest
from django.db import connection
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header

from workflows.db import threads as db_threads


def download(
    request: HttpRequest, chunks: Iterator[bytes], filename: str, content_type: str
) -> StreamingHttpResponse:
    """`chunks` may query, but must keep no cursor open: each may be made on another thread."""
    headers = {"Content-Disposition": content_disposition_header(True, filename) or ""}
    if not isinstance(request, ASGIRequest):
        return StreamingHttpResponse(chunks, content_type=content_type, headers=headers)
    # A slow download must not keep one of the pool's connections to itself.
    connection.close()
    # Under ASGI, Django would read a plain iterator to its end before it sent anything.
    return StreamingHttpResponse(_in_turn(chunks), content_type=content_type, headers=headers)


async def _in_turn(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while (chunk := await db_threads.acall(next, chunks, None)) is not None:
        yield chunk
