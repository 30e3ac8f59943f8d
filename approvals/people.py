"""The groups that mean something to the product, and what an account's groups let it do."""

from dataclasses import dataclass

from django.contrib.auth.models import AnonymousUser, User

REVIEWERS = "Reviewers"
REQUESTERS = "Requesters"
AUDITORS = "Auditors"
GROUPS = (REVIEWERS, REQUESTERS, AUDITORS)

Visitor = User | AnonymousUser


@dataclass(frozen=True)
class Roles:
    group_ids: frozenset[int] = frozenset()
    is_admin: bool = False
    is_auditor: bool = False
    is_requester: bool = False

    @property
    def reads_everything(self) -> bool:
        return self.is_admin or self.is_auditor

    @property
    def may_start(self) -> bool:
        return self.is_admin or self.is_requester


def roles_of(user: Visitor) -> Roles:
    """Kept on the user object, so what outlives a request must load the user afresh."""
    if not isinstance(user, User) or not user.is_active:
        return Roles()
    if (roles := getattr(user, "_hitl_roles", None)) is None:
        groups = {group.name: group.pk for group in user.groups.all()}
        roles = Roles(
            frozenset(groups.values()), user.is_superuser, AUDITORS in groups, REQUESTERS in groups
        )
        setattr(user, "_hitl_roles", roles)  # noqa: B010
    return roles
