"""Has the site's own pages follow the browser's time zone too, and note it for mail."""

from collections.abc import Callable

from django.contrib.auth.signals import user_logged_in
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from approvals.delivery import locale
from approvals.users.locale import Locale

Respond = Callable[[HttpRequest], HttpResponseBase]

user_logged_in.connect(locale.note_locale)


def follow_locale(respond: Respond) -> Respond:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        with timezone.override(Locale.of(request).zone):
            response = respond(request)
        if response.status_code == 200 and request.session.accessed:
            locale.follow_locale(request)
        return response

    return middleware
