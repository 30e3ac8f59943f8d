"""Mails the links that invite someone, reset a password, or confirm an address."""

import contextlib
import logging
import threading
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User  # noqa: TID251
from django.contrib.auth.tokens import default_token_generator
from django.core.mail import EmailMessage
from django.db import transaction
from django.template.loader import render_to_string
from django.utils.http import urlsafe_base64_encode
from django.utils.translation import gettext as _

from approvals import audit
from approvals.delivery import retries
from approvals.delivery.links import base_url, path_to
from hitl_site.accounts import addresses
from hitl_site.models import Address, Identity
from workflows.db import clock
from workflows.errors import Conflict, Invalid, Refused

logger = logging.getLogger(__name__)

MOST_AN_HOUR = 5


def reaches_nobody() -> bool:
    """Without a mail server, mail is printed to the server's output."""
    return ".console." in settings.EMAIL_BACKEND


def takes_password(user: User) -> bool:
    has_identity = Identity.objects.filter(user=user).exists()
    return bool(settings.TAKES_PASSWORDS and user.is_active and not has_identity)


def invite(user: User, actor: User | None) -> None:
    """Mail them a link at which to choose a password. Using it confirms their address."""
    if not takes_password(user):
        raise Invalid(_("“%(name)s” does not sign in with a password.") % {"name": user})
    if not user.email:
        raise Invalid(_("“%(name)s” has no email address.") % {"name": user})
    subject = _("Your account at HITL Desk")
    _send(_letter(user, user.email, subject, "invitation", _password_path(user)))
    audit.record("account.invited", actor, data={"account": user.username, "email": user.email})


def offer_reset(address: str) -> None:
    """Neither its result nor its speed tells whether the address is an account's."""
    for user in User.objects.filter(email__iexact=address):
        if takes_password(user) and addresses.is_confirmed(user):
            try:
                subject = _("Choose a new password for HITL Desk")
                letter = _letter(user, user.email, subject, "reset", _password_path(user))
            except Refused as error:
                logger.warning("No link for a new password was mailed to %s: %s", user, error)
            else:
                threading.Thread(target=_send_unseen, args=[letter], name="hitl-letter").start()


def ask_to_confirm(user: User, address: str) -> None:
    path = path_to("confirm-address", addresses.proof_for(user, address))
    _send(_letter(user, address, _("Confirm your address for HITL Desk"), "confirm", path))
    addresses.want(user, address)


def _password_path(user: User) -> str:
    """It stops working once the password or the address changes, or the person signs in."""
    key = urlsafe_base64_encode(str(user.pk).encode())
    return path_to("choose-password", key, default_token_generator.make_token(user))


def _letter(user: User, to: str, subject: str, kind: str, path: str) -> EmailMessage:
    # Never the request's own host, which whoever asks for the link could choose.
    if not (base := base_url()):
        raise Conflict(_("The desk does not know its own address, for the link. Set HITL_URL."))
    _count_letter(user)
    context: dict[str, Any] = {"kind": kind, "name": user.username, "link": base + path}
    context["hours"] = settings.PASSWORD_RESET_TIMEOUT // 3600
    body = render_to_string("registration/letter.txt", context)
    return EmailMessage(subject, body, to=[to], headers={"Auto-Submitted": "auto-generated"})


@transaction.atomic
def _count_letter(user: User) -> None:
    known, _new = Address.objects.select_for_update().get_or_create(user=user)
    now = clock.now().timestamp()
    recent = [each for each in known.mailed_at if each > now - 3600]
    if len(recent) >= MOST_AN_HOUR:
        raise Conflict(_("Too many links were mailed for this account. Try again in an hour."))
    known.mailed_at = [*recent, now]
    known.save(update_fields=["mailed_at"])


def _send(letter: EmailMessage) -> None:
    try:
        letter.send()
    except (OSError, ValueError) as error:
        logger.error("Mail to %s failed: %s", letter.to[0], retries.explain(error))
        message = _("The mail could not be sent. The server's log says why.")
        raise Conflict(message) from error


def _send_unseen(letter: EmailMessage) -> None:
    with contextlib.suppress(Refused):
        _send(letter)
