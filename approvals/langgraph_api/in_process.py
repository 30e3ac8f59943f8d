"""Answers `get_client()` with no address, inside a node. No request leaves the process."""

import asyncio
import io
from collections.abc import AsyncIterator
from functools import partial
from typing import Any
from uuid import UUID

import httpx
from django.core.handlers.asgi import ASGIRequest
from django.db import connection
from django.http import HttpResponseBase
from django.urls import URLResolver
from django.urls.resolvers import RegexPattern

from approvals.api.base import error
from approvals.langgraph_api.requests import admit
from approvals.threads.callers import Caller
from workflows.lib.current_run import current_run
from workflows.models import Run

OUTSIDE = "get_client() with no address works only in a run's node. Give it the desk's url."
GONE = "This run's requester has no active account, so its nodes have no rights."


class InProcess(httpx.AsyncBaseTransport):
    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        response = await asyncio.to_thread(_answer, request, await request.aread())
        return httpx.Response(
            response.status_code, headers=dict(response.items()), stream=Body(response)
        )


class Body(httpx.AsyncByteStream):
    def __init__(self, response: Any) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if not self._response.streaming:
            yield self._response.content
            return
        async for part in self._response:
            yield part


def _answer(given: httpx.Request, body: bytes) -> HttpResponseBase:
    from approvals.langgraph_api import urls

    if not (run_id := current_run.get()):
        return error(403, OUTSIDE)
    scope = {
        "method": given.method,
        "path": given.url.path,
        "query_string": given.url.query,
        "headers": [(name.lower(), value) for name, value in given.headers.raw],
    }
    try:
        if not (caller := _caller_for(run_id)):
            return error(403, GONE)
        admit(
            request := ASGIRequest(scope, io.BytesIO(body)),
            caller,
            again=partial(_caller_for, run_id),
        )
        view, args, named = URLResolver(RegexPattern("^/"), urls).resolve(given.url.path)
        response: HttpResponseBase = view(request, *args, **named)
        return response
    finally:
        connection.close()


def _caller_for(run_id: UUID) -> Caller | None:
    run = Run.objects.select_related("requester").only("identity", "requester").get(pk=run_id)
    if user := run.requester:
        return Caller(user, is_node=True) if user.is_active else None
    return None if run.identity else Caller(None, is_node=True)
