"""Names a person's deputy for certain dates. `capacity` says how a deputy's vote counts."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from approvals import audit
from approvals.models import Delegation
from approvals.users import accounts
from approvals.users.accounts import name_of
from approvals.users.receivers import tell
from approvals.users.roles import roles_of
from workflows.db import clock
from workflows.db.user_model import User
from workflows.errors import Forbidden, Invalid, NotFound, Problem
from workflows.lib.values import column_text

LONGEST = timedelta(days=366)


def visible_delegations(user: User) -> QuerySet[Delegation]:
    """Those that have not ended. The audit trail has the rest."""
    found = Delegation.objects.filter(ends_at__gt=clock.now()).select_related("person", "deputy")
    return (
        found if roles_of(user).reads_everything else found.filter(Q(person=user) | Q(deputy=user))
    )


def may_withdraw(user: User, delegation: Delegation) -> bool:
    return roles_of(user).is_admin or user.pk in (delegation.person_id, delegation.deputy_id)


@transaction.atomic
def delegate(
    user: User, to: str, starts_at: datetime, ends_at: datetime, person_name: str | None = None
) -> Delegation:
    """Asking for the same again changes nothing."""
    roles = roles_of(user)
    if person_name not in (None, name_of(user)) and not roles.is_admin:
        raise Forbidden(_("Only admins can name a deputy for someone else."))
    person, deputy = _account("for", person_name) if person_name else user, _account("to", to)
    if person == deputy:
        raise Invalid([Problem(("to",), _("Nobody can be their own deputy."))])
    if deputy == user and roles.is_separated:
        raise Forbidden(_("While duties are separated, an admin cannot make themselves a deputy."))
    if not max(starts_at, clock.now()) < ends_at or ends_at - starts_at > LONGEST:
        raise Invalid(
            [
                Problem(
                    ("ends_at",),
                    _("It must end in the future, after it starts, and within a year of that."),
                )
            ]
        )
    when = {"starts_at": starts_at, "ends_at": ends_at}
    if same := Delegation.objects.filter(person=person, deputy=deputy, **when).first():
        return same
    named_by = "" if person == user else str(user.pk)
    delegation = Delegation.objects.create(person=person, deputy=deputy, named_by=named_by, **when)
    audit.record("delegation.created", user, data=describe(delegation))
    tell([deputy.pk])
    return delegation


@transaction.atomic
def withdraw(user: User, delegation_id: int) -> dict[str, Any]:
    """Returns it as it was. The votes given under it still count."""
    if not (delegation := visible_delegations(user).filter(pk=delegation_id).first()):
        raise NotFound(_("There is no such delegation, or it has ended."))
    if not may_withdraw(user, delegation):
        raise Forbidden(_("Only the two people and admins can end a delegation."))
    audit.record("delegation.deleted", user, data=(was := describe(delegation)))
    tell([delegation.deputy_id])
    delegation.delete()
    return was


def describe(delegation: Delegation) -> dict[str, Any]:
    return {
        "id": delegation.pk,
        "for": name_of(delegation.person),
        "to": name_of(delegation.deputy),
        "starts_at": delegation.starts_at,
        "ends_at": delegation.ends_at,
    }


def _account(field: str, name: str) -> User:
    if found := accounts.active().filter(**{accounts.name_field(): column_text(name)}).first():
        return found
    raise Invalid(
        [
            Problem(
                (field,), _("There is no active account named “%(name)s”.") % {"name": name[:150]}
            )
        ]
    )
