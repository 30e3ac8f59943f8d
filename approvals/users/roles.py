"""The groups that mean something to the product, and what an account's groups let it do."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.apps import apps
from django.contrib.auth.models import AnonymousUser
from django.db.models import Exists, OuterRef, QuerySet

from approvals.conf import AUDITORS, POLICY_MANAGERS, REQUESTERS, SEPARATION
from approvals.users import accounts
from workflows.db import clock
from workflows.db.compiled import compiled
from workflows.db.user_model import User
from workflows.lib.values import digest

KEPT_AS = "_hitl_roles"

Visitor = User | AnonymousUser


@dataclass(frozen=True)
class Roles:
    """People with equal roles see the same runs and items."""

    # Their own groups, and those of the people whose deputy they are now.
    group_ids: frozenset[int] = frozenset()
    is_admin: bool = False
    is_auditor: bool = False
    # A requester's own id, as they also see the runs that they started.
    requester_id: Any = None
    is_policy_manager: bool = False
    own_group_ids: frozenset[int] = frozenset()
    # Their own id if any item names them, and the ids of the people whose deputy they are.
    person_ids: frozenset[Any] = frozenset()
    is_deputy: bool = False
    # Their own id, while they have an item snoozed.
    snoozer_id: Any = None
    # Whether separation of duties is on. It is read with the roles, which saves a query.
    is_separated: bool = False

    @property
    def mark(self) -> str:
        """It changes when what they may read does. An open page compares it with its own."""
        return digest([self.is_admin, sorted(self.group_ids), self.is_deputy])

    @property
    def is_requester(self) -> bool:
        return self.requester_id is not None

    @property
    def reads_everything(self) -> bool:
        return self.is_admin or self.is_auditor

    @property
    def decides_everything(self) -> bool:
        return self.is_admin and not self.is_separated

    @property
    def may_start(self) -> bool:
        return self.is_admin or self.is_requester

    @property
    def sets_rules(self) -> bool:
        """Whether they may change policies, forms and reasons."""
        return self.is_admin or self.is_policy_manager

    @property
    def reads_rules(self) -> bool:
        return self.sets_rules or self.is_auditor


def roles_of(user: Visitor | Roles) -> Roles:
    """A person's roles. They are cached on the user object, so load that afresh to see changes."""
    if isinstance(user, Roles):
        return user
    if not user.is_authenticated or not user.is_active:
        return Roles()
    load_roles([user])
    roles: Roles = getattr(user, KEPT_AS)
    return roles


def load_roles(users: Iterable[User]) -> None:
    """Cache the roles of any number of people, in one query, and one more for each deputy."""
    if not (users := [user for user in users if not hasattr(user, KEPT_AS)]):
        return
    groups_of: dict[Any, dict[str, int]] = {user.pk: {} for user in users}
    flags_of = dict.fromkeys(groups_of, (False,) * 4)
    for user_id, group_id, name, *flags in _facts(user_ids=list(groups_of), now=clock.now()):
        flags_of[user_id] = tuple(flags)
        if group_id is not None:
            groups_of[user_id][name] = group_id
    for user in users:
        groups, (is_named, is_deputy, snoozes, is_separated) = groups_of[user.pk], flags_of[user.pk]
        roles = Roles(
            group_ids=frozenset(groups.values()),
            is_admin=user.is_superuser,
            is_auditor=AUDITORS in groups,
            requester_id=user.pk if REQUESTERS in groups else None,
            is_policy_manager=POLICY_MANAGERS in groups,
            own_group_ids=frozenset(groups.values()),
            person_ids=frozenset([user.pk] * is_named),
            snoozer_id=user.pk if snoozes else None,
            is_separated=is_separated,
        )
        setattr(user, KEPT_AS, _as_deputy(user, roles) if is_deputy else roles)


def _as_deputy(user: User, roles: Roles) -> Roles:
    """A deputy gets the items of those they stand in for, and none of their other rights."""
    lent = _rows("Delegation").in_force().filter(deputy=user.pk).values("person")
    found = list(accounts.active().filter(pk__in=lent).values_list("pk", "groups", "groups__name"))
    groups = {key for _person, key, name in found if name not in (None, POLICY_MANAGERS)}
    people = {person for person, _key, _name in found}
    return replace(
        roles,
        group_ids=roles.group_ids | groups,
        person_ids=roles.person_ids | people,
        is_deputy=True,
    )


@compiled
def _facts(*, user_ids: list[Any], now: datetime) -> QuerySet[Any, tuple[Any, ...]]:
    user = OuterRef("pk")
    return (
        accounts.everyone()
        .filter(pk__in=user_ids)
        .order_by()
        .values_list(
            *("pk", "groups", "groups__name"),
            Exists(_rows("Seat").filter(user=user)),
            Exists(_rows("Delegation").in_force(now).filter(deputy=user)),
            Exists(_rows("Snooze").filter(user=user, until__gt=now)),
            Exists(_rows("Switch").filter(name=SEPARATION)),
        )
    )


def _rows(model: str) -> Any:
    """By name, as the models import this module."""
    return apps.get_model("approvals", model).objects
