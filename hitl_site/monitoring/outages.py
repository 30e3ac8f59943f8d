"""Answers 503 while the database is down or full, or has no connection to spare."""

import sys

from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.views import defaults

from approvals.api.base import database_is_away, why_unavailable
from approvals.views.base import by_script
from hitl_site.api.middleware import is_api
from hitl_site.config.logging import note_database_works
from workflows.db import disk
from workflows.db.threads import UNREACHABLE

RETRY_SECONDS = 5


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's last resort, which hears of failures in middleware as well as in views."""
    if not isinstance(failure := sys.exception(), UNREACHABLE):
        return defaults.server_error(request)
    if is_api(request.path_info):
        return database_is_away(failure)
    if by_script(request):
        return HttpResponse(why_unavailable(failure), "text/plain; charset=utf-8", 503)
    # Without the request, whose context processors would look the session up again.
    cause = why_unavailable(failure) if disk.says_full(failure) else ""
    return HttpResponse(render_to_string("503.html", {"cause": cause}), status=503)


class Outages(MiddlewareMixin):
    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        if response.status_code == 503:
            response["Retry-After"] = RETRY_SECONDS
            add_never_cache_headers(response)
            # Left alone, the pool finds its dead connections one by one, and sleeps after each.
            if pool := getattr(connection, "pool", None):
                pool.check()
        elif (
            response.status_code < 500
            and connection.connection is not None
            and not disk.was_short()
        ):
            note_database_works()
        return response
