"""The language and the time zone in which someone reads."""

import functools
import zoneinfo
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple, Self

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone, translation

# Set by zone.js, as no header tells a browser's time zone.
ZONE_COOKIE = "hitl_zone"


class Locale(NamedTuple):
    language: str
    zone: str

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        zone = _known(request.COOKIES.get(ZONE_COOKIE, settings.TIME_ZONE))
        chosen = getattr(request, "LANGUAGE_CODE", None)
        return cls(chosen or translation.get_language_from_request(request), zone)

    @classmethod
    def default(cls) -> Self:
        return cls(settings.LANGUAGE_CODE, settings.TIME_ZONE)

    @contextmanager
    def active(self) -> Iterator[None]:
        with translation.override(self.language), timezone.override(_known(self.zone)):
            yield


def in_browsers_zone(request: HttpRequest) -> AbstractContextManager[None]:
    """Use the browser's time zone, unless the project has activated one for this request."""
    if timezone.get_current_timezone() != timezone.get_default_timezone():
        return nullcontext()
    return timezone.override(Locale.of(request).zone)


def _known(zone: str) -> str:
    return zone if zone == settings.TIME_ZONE or zone in _zones() else settings.TIME_ZONE


_zones = functools.cache(zoneinfo.available_timezones)
