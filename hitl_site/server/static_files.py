"""ServeStatic's files, from a sync middleware. Its own is async, which would slow every request."""

import contextlib
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from servestatic.middleware import ServeStaticMiddleware


class StaticFiles:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self._get_response = get_response
        self._index = ServeStaticMiddleware(_never_called)

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        find = self._index.find_file if self._index.autorefresh else self._index.files.get
        path = request.path_info
        if not (path.startswith(settings.STATIC_URL) and (file := find(path))):
            return self._get_response(request)
        found = file.get_response(request.method, request.META)
        with found.file or contextlib.nullcontext():
            response = HttpResponse(found.file.read() if found.file else b"", status=found.status)
        del response["Content-Type"]
        for name, value in found.headers:
            response[name] = value
        return response


async def _never_called(request: HttpRequest) -> HttpResponseBase:
    raise NotImplementedError
