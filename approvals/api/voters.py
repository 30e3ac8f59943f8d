"""Reads the roles of many people at once, where `roles_of` would ask for each in turn."""

from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db.models import prefetch_related_objects

from approvals.people import AUDITORS, REQUESTERS, Roles


def load_roles(users: Sequence[User]) -> None:
    prefetch_related_objects(users, "groups")
    for user in users:
        groups = {group.name: group.pk for group in user.groups.all()}
        vars(user)["_hitl_roles"] = Roles(
            frozenset(groups.values()), user.is_superuser, AUDITORS in groups, REQUESTERS in groups
        )
