"""Finds or makes the account that a provider vouches for, and has it follow the claims."""

import itertools
import re
from typing import Any

from django.contrib.auth.models import Group, User  # noqa: TID251
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from approvals.models import AuditEntry
from hitl_site.accounts import addresses
from hitl_site.accounts.audit import record_change, snapshot
from hitl_site.config.sign_in import Provider
from hitl_site.models import Identity
from workflows.errors import Forbidden
from workflows.lib.values import column_text

LONGEST_NAME = 150
LONGEST_SUBJECT = 255


def account_for(provider: Provider, claims: dict[str, Any]) -> User:
    """By issuer and subject alone. A name or an address that is the same proves nothing."""
    subject = claims["sub"]
    if (
        not (subject and isinstance(subject, str))
        or column_text(subject, LONGEST_SUBJECT) != subject
    ):
        raise Forbidden(_("The sign-in service did not say who you are."))
    try:
        return _find_or_make(provider, claims)
    except IntegrityError:  # Another sign-in made this account, or took its name, just now.
        return _find_or_make(provider, claims)


@transaction.atomic
def _find_or_make(provider: Provider, claims: dict[str, Any]) -> User:
    who = {"issuer": provider.issuer, "subject": claims["sub"]}
    if identity := Identity.objects.select_for_update().filter(**who).first():
        user, before = identity.user, snapshot(identity.user)
    else:
        user, before = User.objects.create_user(_free_name(claims)), None
        Identity.objects.create(user=user, **who)
    if not user.is_active:
        raise Forbidden(_("Your account here has been deactivated. Ask an admin of this desk."))
    _follow(user, provider, claims)
    record_change(user, before, None, source=provider.issuer)
    return user


def _follow(user: User, provider: Provider, claims: dict[str, Any]) -> None:
    theirs = _groups_in(claims.get(provider.groups_claim))
    ours = [provider.group_map.get(name) for name in theirs] if provider.group_map else theirs
    user.groups.set([group for group in Group.objects.all() if group.name in ours])
    if provider.admin_group:
        user.is_superuser = user.is_staff = provider.admin_group in theirs
    user.first_name = _text(claims, "given_name")
    user.last_name = _text(claims, "family_name")
    if (address := _verified_address(claims)) and address != user.email:
        user.email = address
        addresses.trust(user)
    user.save(update_fields=["is_superuser", "is_staff", "first_name", "last_name", "email"])


def _groups_in(claim: Any) -> list[str]:
    """A missing claim gives no group: providers leave it out for someone who has none."""
    return [each for each in (claim if isinstance(claim, list) else [claim]) if type(each) is str]


def _verified_address(claims: dict[str, Any]) -> str:
    try:
        validate_email(address := _text(claims, "email"))
    except ValidationError:
        return ""
    return address if claims.get("email_verified") in (True, "true") else ""


def _free_name(claims: dict[str, Any]) -> str:
    """Decisions are signed with the name, so it is never one that anybody has signed with."""
    given = _text(claims, "preferred_username") or _verified_address(claims) or claims["sub"]
    stem = re.sub(r"[^\w.@+-]+", "-", User.normalize_username(given))[: LONGEST_NAME - 10]
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(
        name
        for name in names
        if not User.objects.filter(username__iexact=name).exists()
        and not AuditEntry.objects.filter(actor=name).exists()
    )


def _text(claims: dict[str, Any], name: str) -> str:
    value = claims.get(name)
    return column_text(value.strip(), LONGEST_NAME) if isinstance(value, str) else ""
