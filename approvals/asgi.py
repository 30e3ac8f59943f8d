"""Adds the pages' WebSocket to a project's ASGI application. Safe to import before set-up."""

from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.handlers.asgi import get_script_prefix
from django.urls import Resolver404, resolve
from django.utils import translation
from django.utils.module_loading import import_string

from approvals.api.asgi_types import Application, Receive, Scope, Send

__all__ = ["with_live_updates"]


def with_live_updates(application: Any) -> Application:
    """Wrap `application`: the pages' socket is served here, and all else is passed on to it."""
    # Imported here and not at the top, as it needs Django's models to be loaded.
    page_socket = import_string("approvals.live.consumer.PageConsumer").as_asgi()

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        is_ours = scope["type"] == "websocket" and await _is_page_socket(scope)
        await (page_socket if is_ours else application)(scope, receive, send)

    return route


@sync_to_async
def _is_page_socket(scope: Scope) -> bool:
    """Whether this path is our `hitl:live`. It may import the project's URLs, so it is sync."""
    path = scope["path"].removeprefix(get_script_prefix(scope).rstrip("/"))
    with translation.override(translation.get_language_from_path(path) or settings.LANGUAGE_CODE):
        try:
            return resolve(path).view_name == "hitl:live"
        except Resolver404:
            return False
