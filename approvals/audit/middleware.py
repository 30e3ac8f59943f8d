"""Tells the audit trail by which route a request came."""

from collections.abc import Awaitable, Callable
from typing import Any

from asgiref.sync import iscoroutinefunction
from django.http import HttpRequest, HttpResponseBase
from django.utils.decorators import sync_and_async_middleware

from approvals.audit.trail import Route, via

PREFIXES: dict[str, Route] = {"api": "api", "admin": "admin"}


def _route(request: HttpRequest) -> Route:
    return PREFIXES.get(request.path_info.lstrip("/").partition("/")[0], "web")


@sync_and_async_middleware
def note_route(
    respond: Callable[[HttpRequest], Any],
) -> Callable[[HttpRequest], HttpResponseBase | Awaitable[HttpResponseBase]]:
    def plain(request: HttpRequest) -> Any:
        with via(_route(request)):
            return respond(request)

    async def awaiting(request: HttpRequest) -> Any:
        with via(_route(request)):
            return await respond(request)

    return awaiting if iscoroutinefunction(respond) else plain
