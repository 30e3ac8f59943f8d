"""Limits each account's requests, so that one program in a loop cannot crowd out the rest."""

import math
import threading
import time
from collections import Counter
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from approvals.api.base import error
from approvals.api.long_poll import is_asked_again
from hitl_site.api.middleware import ACCOUNT, is_api

MINUTE = 60


class RateLimit(MiddlewareMixin):
    """Each server process counts by itself, and starts afresh every minute."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._counts: Counter[Any] = Counter()
        self._until = 0.0
        self._lock = threading.Lock()

    def process_request(self, request: HttpRequest) -> HttpResponseBase | None:
        by_token = is_api(request.path_info)
        account = getattr(request, ACCOUNT, None) if by_token else request.user
        if account is None or account.pk is None or is_asked_again(request):
            return None
        most, now = settings.HITL_REQUESTS_PER_MINUTE, time.monotonic()
        with self._lock:
            if now >= self._until:
                self._counts, self._until = Counter(), now + MINUTE
            # Counted apart, so that a person can still sign in to revoke a runaway token.
            self._counts[account.pk, by_token] += 1
            if self._counts[account.pk, by_token] <= most:
                return None
            seconds = math.ceil(self._until - now)
        message = _(
            "This account has made over %(most)d requests in a minute. Nothing was changed. "
            "Try again in %(seconds)d s."
        ) % {"most": most, "seconds": seconds}
        plain = HttpResponse(message, "text/plain; charset=utf-8", 429)
        response = error(429, message) if by_token else plain
        response["Retry-After"] = seconds
        return response
