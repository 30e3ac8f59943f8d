"""Who is at the other end of a socket, and whether their page is one of ours."""

from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.http import HttpRequest, parse_cookie
from django.http.request import split_domain_port, validate_host
from django.utils.translation import get_language_from_request

Scope = dict[str, Any]


def is_our_page(scope: Scope) -> bool:
    """Cookies ignore ports, so a page on another port of this host must be refused too."""
    origin, host = _header(scope, b"origin"), _header(scope, b"host")
    scheme = "https" if scope.get("scheme") in ("wss", "https") else "http"
    ours = [settings.HITL_URL] if settings.HITL_URL else []
    if validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        ours.append(f"{scheme}://{host}")
    return _plain(origin) in map(_plain, ours)


def current_user(scope: Scope) -> User | None:
    """Read afresh, since a socket outlives sign-outs, new passwords and changes of group."""
    key = parse_cookie(_header(scope, b"cookie")).get(settings.SESSION_COOKIE_NAME)
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
    user = get_user(request)
    return user if isinstance(user, User) else None


def language_of(scope: Scope) -> str:
    """As the visitor's pages choose it."""
    request = HttpRequest()
    request.COOKIES = parse_cookie(_header(scope, b"cookie"))
    request.META["HTTP_ACCEPT_LANGUAGE"] = _header(scope, b"accept-language")
    return get_language_from_request(request)


def _header(scope: Scope, name: bytes) -> str:
    return "; ".join(value.decode("latin-1") for key, value in scope["headers"] if key == name)


def _plain(origin: str) -> str:
    origin = origin.lower().removesuffix("/")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")
