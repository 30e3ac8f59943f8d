"""Who is at the other end of a socket, and whether their page is one of ours."""

import contextlib
import io
from collections.abc import Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends import db
from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils import translation

from approvals import conf
from approvals.inbox.shared_reads import share, shared
from approvals.users import accounts
from approvals.users.locale import Locale
from approvals.users.roles import load_roles
from workflows.db import clock
from workflows.db.compiled import compiled
from workflows.db.user_model import User
from workflows.lib.values import column_text


def handshake(scope: dict[str, Any]) -> HttpRequest:
    """The request that opened the socket, for Django to read by the project's settings."""
    scheme = "https" if scope.get("scheme") in ("wss", "https") else "http"
    return ASGIRequest({**scope, "method": "GET", "scheme": scheme}, io.BytesIO())


def is_our_page(request: HttpRequest) -> bool:
    """Whether the socket's Origin is ours. Cookies ignore ports, so another port is refused too."""
    public, trusted = urlsplit(conf.URL.value), settings.CSRF_TRUSTED_ORIGINS
    ours = [*trusted, f"{public.scheme}://{public.netloc}"] if public.netloc else [*trusted]
    with contextlib.suppress(DisallowedHost):
        ours.append(f"{request.scheme}://{request.get_host()}")
    origin = _plain(request.headers.get("Origin", ""))
    return origin in map(_plain, ours) or any(
        fnmatchcase(origin, _plain(each)) for each in trusted if "*" in each
    )


class SignIn:
    """A socket's session. It is read on each use, as a socket can outlive a sign-out."""

    def __init__(self, request: HttpRequest) -> None:
        self._request = request
        self._key = column_text(request.COOKIES.get(settings.SESSION_COOKIE_NAME, ""))
        self._store = import_module(settings.SESSION_ENGINE).SessionStore
        self._accepted: tuple[Any, Any, str] | None = None

    def user(self) -> User | None:
        """Who is signed in. In a round of `batched_render`, who was when it reached this page."""
        return shared(self, lambda: _users([self])[0])

    def _check(self, session: Any, account: User | None) -> User | None:
        """Django's full check runs only if the session or the password is new."""
        if not session:
            return None
        if account and account.is_active and self._accepted == _facts(session, account):
            return account
        self._request.session = self._store(self._key)
        user = get_user(self._request)
        if not (user.is_authenticated and user.is_active):
            return None
        self._accepted = _facts(session, user)
        return user


def look_up(sign_ins: Sequence[SignIn]) -> None:
    """Inside `sharing`: read these people and their roles now, in three queries for all."""
    users = _users(sign_ins) if sign_ins else []
    load_roles(filter(None, users))
    for sign_in, user in zip(sign_ins, users, strict=True):
        share(sign_in, user)


def _users(sign_ins: Sequence[SignIn]) -> list[User | None]:
    sessions = _sessions(sign_ins[0]._store, [each._key for each in sign_ins])
    ids: list[Any] = [each._accepted and each._accepted[1] for each in sign_ins]
    known = [each for each in ids if each is not None]
    found = {each.pk: each for each in _accounts(user_ids=known)} if known else {}
    return [
        each._check(sessions.get(each._key), found.get(user_id))
        for each, user_id in zip(sign_ins, ids, strict=True)
    ]


def _sessions(store: Any, keys: list[str]) -> dict[str, Any]:
    """For each, something that changes when the session does, and is empty once it has ended."""
    if issubclass(store, db.SessionStore):
        # The stored row will do, and decoding it for every page and every change is slow.
        return dict(_session_rows(store.get_model_class(), keys=keys, now=clock.now()))
    return {key: dict(store(key).items()) for key in keys}


def _facts(session: Any, user: User) -> tuple[Any, Any, str]:
    return session, user.pk, user.get_session_auth_hash()


@compiled
def _session_rows(model: type[Model], *, keys: list[str], now: datetime) -> QuerySet[Any, Any]:
    sessions = model._base_manager.filter(pk__in=keys, expire_date__gt=now)
    return sessions.values_list("pk", "session_data")


@compiled
def _accounts(*, user_ids: list[Any]) -> QuerySet[User]:
    return accounts.everyone().filter(pk__in=user_ids)


def locale_of(request: HttpRequest) -> Locale:
    """The language and zone that the page asks for. No project's middleware runs for a socket."""
    try:
        language = translation.get_supported_language_variant(request.GET["language"])
        return Locale(language, request.GET["zone"])
    except LookupError:
        return Locale.of(request)


def _plain(origin: str) -> str:
    origin = origin.lower().removesuffix("/")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")
