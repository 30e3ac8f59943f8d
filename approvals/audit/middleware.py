"""Tells the audit trail by which route a request came."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase

from approvals.audit.trail import Route, via

PREFIXES: dict[str, Route] = {"api": "api", "admin": "admin"}

Respond = Callable[[HttpRequest], HttpResponseBase]


def note_route(respond: Respond) -> Respond:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        with via(PREFIXES.get(request.path_info.lstrip("/").partition("/")[0], "web")):
            return respond(request)

    return middleware
