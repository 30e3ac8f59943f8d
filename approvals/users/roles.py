"""The groups that mean something to the product, and what an account's groups let it do."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet

from approvals.conf import AUDITORS, REQUESTERS
from approvals.users import accounts
from workflows.db.compiled import compiled
from workflows.db.user_model import User

KEPT_AS = "_hitl_roles"

Visitor = User | AnonymousUser


@dataclass(frozen=True)
class Roles:
    """People with equal roles see the same runs and items."""

    group_ids: frozenset[int] = frozenset()
    is_admin: bool = False
    is_auditor: bool = False
    # A requester's own id, as they also see the runs that they started.
    requester_id: Any = None

    @property
    def is_requester(self) -> bool:
        return self.requester_id is not None

    @property
    def reads_everything(self) -> bool:
        return self.is_admin or self.is_auditor

    @property
    def may_start(self) -> bool:
        return self.is_admin or self.is_requester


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
    """Cache the roles of any number of people, in one query."""
    if not (users := [user for user in users if not hasattr(user, KEPT_AS)]):
        return
    groups_of: dict[Any, dict[str, int]] = {user.pk: {} for user in users}
    for user_id, group_id, name in _memberships(user_ids=list(groups_of)):
        groups_of[user_id][name] = group_id
    for user in users:
        groups = groups_of[user.pk]
        roles = Roles(
            frozenset(groups.values()),
            user.is_superuser,
            AUDITORS in groups,
            user.pk if REQUESTERS in groups else None,
        )
        setattr(user, KEPT_AS, roles)


@compiled
def _memberships(*, user_ids: list[Any]) -> QuerySet[Any, tuple[Any, int, str]]:
    members = accounts.everyone().filter(pk__in=user_ids, groups__isnull=False).order_by()
    return members.values_list("pk", "groups", "groups__name")
