"""Shows pages in the browser's time zone, and notes how each person reads, for their mail."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_in
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from approvals.delivery.models import Mailbox
from approvals.users.locale import Reader

# In the session, which is loaded anyway, so that only a change costs a query.
NOTED = "reader"

Respond = Callable[[HttpRequest], HttpResponseBase]


def follow_the_reader(respond: Respond) -> Respond:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        reader = Reader.of(request)
        with timezone.override(reader.zone):
            response = respond(request)
        if response.status_code == 200 and request.session.accessed:
            changed = Reader(*request.session.get(NOTED, Reader.default())) != reader
            if changed and isinstance(request.user, User):
                note_reader(request, request.user)
        return response

    return middleware


@receiver(user_logged_in)
def note_reader(request: HttpRequest, user: User, **kwargs: Any) -> None:
    reader = request.session[NOTED] = Reader.of(request)
    columns = {"language": reader.language, "time_zone": reader.zone}
    if not Mailbox.objects.filter(user=user).update(**columns) and reader != Reader.default():
        Mailbox.objects.update_or_create(user=user, defaults=columns)
