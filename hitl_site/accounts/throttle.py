"""Throttles sign-in, by account and address together. The admin signs in on the same page."""

import ipaddress
import json
from typing import Any

from axes.backends import AxesStandaloneBackend
from django.conf import settings
from django.contrib.auth.models import User  # noqa: TID251
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.views.decorators.csrf import csrf_exempt

from approvals.users.roles import roles_of


class Throttle(AxesStandaloneBackend):
    def authenticate(self, request: HttpRequest | None, *args: Any, **credentials: Any) -> None:
        # With no request, the caller is code in this process, such as a test.
        if request is not None:
            super().authenticate(request, *args, **credentials)


def client_address(request: HttpRequest) -> str | None:
    """The caller's IP address. Each proxy appends one, and the client can forge those before."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")
    peer = request.META.get("REMOTE_ADDR", "")
    proxies = settings.HITL_BEHIND_PROXY
    reported = forwarded[-proxies] if 0 < proxies <= len(forwarded) else ""
    return _caller(reported) or _caller(peer)


def _caller(text: str) -> str | None:
    text = text.strip()
    if text.startswith("[") or text.count(":") == 1:  # Some proxies add the port.
        text = text.removeprefix("[").partition("]" if "]" in text else ":")[0]
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv6Address):
        # One subscriber has a whole /64 to choose from.
        address = address.ipv4_mapped or ipaddress.IPv6Address(int(address) >> 64 << 64)
    return str(address)


def client_in_log(name: str | None, address: str | None, *_: Any) -> str:
    """Names only an account that exists: any other text may be a password in the wrong field."""
    known = name and User.objects.filter(username=name).exists()
    return f"account={json.dumps(name, ensure_ascii=False) if known else '?'} address={address}"


def is_locked_out(request: HttpRequest) -> bool:
    """Whether sign-in was refused for too many attempts. Ask this after `authenticate`."""
    return bool(getattr(request, "axes_locked_out", False))


def pause_minutes() -> int:
    return int(settings.AXES_COOLOFF_TIME.total_seconds()) // 60


def locked_out(request: HttpRequest, response: HttpResponse, *_: Any) -> HttpResponse:
    if response.status_code != 429:  # Otherwise the view has said so in its own form.
        context = {"minutes": pause_minutes()}
        response = render(request, "registration/locked_out.html", context, status=429)
    response["Retry-After"] = pause_minutes() * 60
    add_never_cache_headers(response)
    return response


@csrf_exempt  # It reads no form.
def admin_login(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated and not roles_of(request.user).reads_everything:
        raise PermissionDenied
    return redirect_to_login(request.GET.get("next") or reverse("admin:index"))
