"""Tells a person's open pages at once when what they may see has changed."""

from collections.abc import Iterable
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth import SESSION_KEY, get_user_model
from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied
from django.db.models.signals import m2m_changed, post_delete, post_save, pre_delete, pre_save
from django.dispatch import receiver

from approvals.conf import GROUPS
from approvals.users import accounts
from workflows import pubsub
from workflows.db import clock
from workflows.db.user_model import User


def user_topic(user_id: object) -> str:
    return f"user:{user_id}"


@receiver([post_save, post_delete], sender=settings.AUTH_USER_MODEL)
def account_changed(instance: User, created: bool = False, **kwargs: Any) -> None:
    if not created and kwargs.get("update_fields") != {"last_login"}:
        tell([instance.pk])


def membership_changed(
    instance: Any, action: str, reverse: bool, pk_set: set[Any] | None, **kwargs: Any
) -> None:
    """`instance` is the account, or with `reverse` the group."""
    # After a group is cleared, nobody could say who was in it. The notice waits for the commit.
    if action not in ("post_add", "post_remove", "pre_clear"):
        return
    if reverse:
        tell(_members(instance) if pk_set is None else pk_set)
    else:
        tell([instance.pk])


def group_changed(instance: Group, **kwargs: Any) -> None:
    """A deleted group takes its items from its members, and a new name may give them a role."""
    tell(_members(instance))


def keep_role_groups(instance: Group, signal: Any, **kwargs: Any) -> None:
    """Roles go by these groups' names. Any admin shows this error as a refusal."""
    name = Group.objects.filter(pk=instance.pk).values_list("name", flat=True).first()
    if name in GROUPS and (signal is pre_delete or instance.name != name):
        raise PermissionDenied(f"HITL Desk needs the group “{name}”, under that name.")


def session_ended(instance: Any, **kwargs: Any) -> None:
    """Hears of a deleted session. At `user_logged_out` a socket would still find it there."""
    if instance.expire_date > clock.now() and (key := instance.get_decoded().get(SESSION_KEY)):
        tell([key])


def _members(group: Group) -> Iterable[Any]:
    return accounts.everyone().filter(groups=group).values_list("pk", flat=True)


def tell(user_ids: Iterable[object]) -> None:
    if topics := [user_topic(key) for key in user_ids]:
        pubsub.publish(*topics)


# Without groups the desk cannot work, and a system check says so.
if accounts.has_field("groups"):
    m2m_changed.connect(membership_changed, get_user_model().groups.through)
    pre_save.connect(keep_role_groups, Group)
    pre_delete.connect(keep_role_groups, Group)
    post_save.connect(group_changed, Group)
    pre_delete.connect(group_changed, Group)

# The end of a session that is kept anywhere else is found by the sockets' regular recheck.
if apps.is_installed("django.contrib.sessions"):
    post_delete.connect(session_ended, "sessions.Session")
