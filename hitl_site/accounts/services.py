"""Adds and changes accounts. The audit trail has each change, and no secret."""

from collections.abc import Iterable
from datetime import timedelta

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import Group, User  # noqa: TID251
from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils.translation import gettext as _

from approvals import audit
from approvals.delivery.models import Mailbox
from hitl_site.accounts import addresses
from hitl_site.accounts.audit import record_change
from hitl_site.accounts.tokens import MOST_DAYS, PREFIX_LENGTH, issue_token
from hitl_site.models import Token
from workflows.db import clock
from workflows.errors import Invalid, NotFound


@transaction.atomic
def add_account(user: User, groups: Iterable[str]) -> list[str]:
    """Save a new account in these groups. Returns those that had to be created."""
    user.save()
    addresses.trust(user)
    found = [Group.objects.get_or_create(name=name) for name in groups]
    user.groups.set(group for group, _new in found)
    created = [group for group, new in found if new]
    for group in created:
        record_change(group, None, None)
    record_change(user, None, None)
    return [group.name for group in created]


def wants_mail(user: User) -> bool:
    return not Mailbox.objects.filter(user=user, enabled=False).exists()


@transaction.atomic
def set_mail(user: User, address: str, enabled: bool) -> None:
    if (address, enabled) == (user.email, wants_mail(user)):
        return
    user.email = address
    user.save(update_fields=["email"])
    Mailbox.objects.update_or_create(user=user, defaults={"enabled": enabled})
    audit.record("account.mail_changed", user, data={"email": address, "enabled": enabled})


def set_password(user: User, password: str) -> None:
    user.set_password(password)  # Slow on purpose, so outside the transaction.
    with transaction.atomic():
        user.save(update_fields=["password"])
        audit.record("account.password_changed", user)


def end_sessions(user: User, *, keep: str | None = None) -> None:
    # The table has no column for whose a session is.
    for session in list(Session.objects.filter(expire_date__gt=clock.now())):
        if session.pk != keep and session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()


@transaction.atomic
def create_token(
    user: User,
    name: str,
    *,
    actor: User | None,
    scope: str = Token.Scope.FULL,
    days: int | None = None,
) -> str:
    if days is not None and not 1 <= days <= MOST_DAYS:
        raise Invalid(_("A token lasts from 1 to %(most)d days.") % {"most": MOST_DAYS})
    expires_at = clock.now() + timedelta(days) if days else None
    text = issue_token(user, name, scope=scope, expires_at=expires_at)
    about = {"account": user.get_username(), "name": name, "prefix": text[:PREFIX_LENGTH]}
    audit.record("token.created", actor, data=about | {"scope": scope, "expires_at": expires_at})
    return text


@transaction.atomic
def revoke_token(user: User, token_id: int) -> None:
    if not (token := Token.objects.select_for_update().filter(user=user, pk=token_id).first()):
        raise NotFound(_("You have no such token. It may already have been revoked."))
    token.delete()
    about = {"account": user.get_username(), "name": token.name, "prefix": token.prefix}
    audit.record("token.revoked", user, data=about)
