"""Who is at the other end of a socket, and whether their page is one of ours."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.http import HttpRequest, parse_cookie
from django.http.request import split_domain_port, validate_host
from django.utils import timezone

from approvals import conf
from approvals.users.locale import Locale
from workflows.db.compiled import compiled
from workflows.lib.values import column_text

Scope = dict[str, Any]


def is_our_page(scope: Scope) -> bool:
    """Cookies ignore ports, so a page on another port of this host must be refused too."""
    origin, host = _header(scope, b"origin"), _header(scope, b"host")
    scheme = "https" if scope.get("scheme") in ("wss", "https") else "http"
    ours = [conf.URL.value] if conf.URL.value else []
    if validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        ours.append(f"{scheme}://{host}")
    return _plain(origin) in map(_plain, ours)


class SignIn:
    """Read afresh each time: a socket outlives sign-outs, new passwords and changes of group."""

    def __init__(self, scope: Scope) -> None:
        self._key = parse_cookie(_header(scope, b"cookie")).get(settings.SESSION_COOKIE_NAME, "")
        self._accepted: tuple[list[str], int, str] | None = None

    def user(self) -> User | None:
        """Django's slower checks are made again only if the session or the password has changed."""
        session = _session(key=column_text(self._key), now=timezone.now())
        if self._accepted:
            for found in _account(user_id=self._accepted[1]):
                if self._accepted == (session, found.pk, found.password):
                    return found
        request = HttpRequest()
        request.session = SessionStore(self._key)
        if not session or not isinstance(user := get_user(request), User):
            return None
        self._accepted = (session, user.pk, user.password)
        return user


@compiled
def _session(*, key: str, now: datetime) -> QuerySet[Session, str]:
    sessions = Session.objects.filter(pk=key, expire_date__gt=now)
    return sessions.values_list("session_data", flat=True)


@compiled
def _account(*, user_id: int) -> QuerySet[User]:
    return User.objects.filter(pk=user_id, is_active=True)


def locale_of(scope: Scope) -> Locale:
    """As the visitor's pages choose it."""
    request = HttpRequest()
    request.COOKIES = parse_cookie(_header(scope, b"cookie"))
    request.META["HTTP_ACCEPT_LANGUAGE"] = _header(scope, b"accept-language")
    return Locale.of(request)


def _header(scope: Scope, name: bytes) -> str:
    return "; ".join(value.decode("latin-1") for key, value in scope["headers"] if key == name)


def _plain(origin: str) -> str:
    origin = origin.lower().removesuffix("/")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")
