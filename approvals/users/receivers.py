"""Tells a person's open pages at once when what they may see has changed."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import Group, User
from django.contrib.sessions.models import Session
from django.db.models.signals import m2m_changed, post_delete, post_save, pre_delete
from django.dispatch import receiver
from django.utils import timezone

from workflows import pubsub


def user_topic(user_id: object) -> str:
    return f"user:{user_id}"


@receiver([post_save, post_delete], sender=User)
def account_changed(instance: User, created: bool = False, **kwargs: Any) -> None:
    if not created:
        _tell([instance.pk])


@receiver(m2m_changed, sender=User.groups.through)
def membership_changed(
    instance: User | Group, action: str, pk_set: set[int] | None, **kwargs: Any
) -> None:
    # After a group is cleared, nobody could say who was in it. The notice waits for the commit.
    if action not in ("post_add", "post_remove", "pre_clear"):
        return
    if isinstance(instance, User):
        _tell([instance.pk])
    else:
        _tell(_members(instance) if pk_set is None else pk_set)


@receiver([post_save, pre_delete], sender=Group)
def group_changed(instance: Group, **kwargs: Any) -> None:
    """A new name counts too, since Auditors and Requesters are known by theirs."""
    _tell(_members(instance))


@receiver(post_delete, sender=Session)
def session_ended(instance: Session, **kwargs: Any) -> None:
    """`user_logged_out` comes too early: a socket would find the session still there."""
    if instance.expire_date > timezone.now() and (key := instance.get_decoded().get(SESSION_KEY)):
        _tell([key])


def _members(group: Group) -> Iterable[int]:
    return group.user_set.values_list("pk", flat=True)


def _tell(user_ids: Iterable[object]) -> None:
    if topics := [user_topic(key) for key in user_ids]:
        pubsub.publish(*topics)
