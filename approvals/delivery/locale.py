"""Notes the language and time zone in which each person reads, so that their mail can follow."""

from typing import Any

from django.dispatch import receiver
from django.http import HttpRequest

from approvals.delivery.models import Mailbox
from approvals.signals import page_shown
from approvals.users.locale import Locale
from workflows.db.user_model import User

# The session's key for the locale that was last saved, so that only a change costs a query.
NOTED = "hitl_locale"


@receiver(page_shown)
def follow_locale(request: HttpRequest, **kwargs: Any) -> None:
    changed = Locale(*request.session.get(NOTED, Locale.default())) != Locale.of(request)
    if changed and request.user.is_authenticated:
        note_locale(request, request.user)


def note_locale(request: HttpRequest, user: User, **kwargs: Any) -> None:
    locale = request.session[NOTED] = Locale.of(request)
    columns = {"language": locale.language, "time_zone": locale.zone}
    if not Mailbox.objects.filter(user=user).update(**columns) and locale != Locale.default():
        Mailbox.objects.update_or_create(user=user, defaults=columns)
