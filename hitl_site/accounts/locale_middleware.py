"""Shows pages in the browser's time zone, and notes how each person reads, for their mail."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import User  # noqa: TID251
from django.contrib.auth.signals import user_logged_in
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from approvals.delivery.models import Mailbox
from approvals.users.locale import Locale

# The session's key for the locale last saved for mail, so that only a change costs a query.
NOTED = "reader"

Respond = Callable[[HttpRequest], HttpResponseBase]


def follow_locale(respond: Respond) -> Respond:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        locale = Locale.of(request)
        with timezone.override(locale.zone):
            response = respond(request)
        if response.status_code == 200 and request.session.accessed:
            changed = Locale(*request.session.get(NOTED, Locale.default())) != locale
            if changed and isinstance(request.user, User):
                note_locale(request, request.user)
        return response

    return middleware


@receiver(user_logged_in)
def note_locale(request: HttpRequest, user: User, **kwargs: Any) -> None:
    locale = request.session[NOTED] = Locale.of(request)
    columns = {"language": locale.language, "time_zone": locale.zone}
    if not Mailbox.objects.filter(user=user).update(**columns) and locale != Locale.default():
        Mailbox.objects.update_or_create(user=user, defaults=columns)
