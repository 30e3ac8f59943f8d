"""Records changes to accounts and groups, since they say who may decide. Never a secret."""

import contextlib
from collections.abc import Iterator
from typing import Any

from django.contrib.auth.models import Group, User  # noqa: TID251
from django.db.models.signals import post_save, pre_save

from approvals.audit.trail import record
from hitl_site.models import Identity

Snapshot = dict[str, Any]
USER_FIELDS = ("email", "first_name", "last_name", "is_active", "is_staff", "is_superuser")


def snapshot(subject: User | Group) -> Snapshot | None:
    """The account or group as the database has it now. None if it is not there."""
    if not (stored := type(subject).objects.filter(pk=subject.pk).first()):
        return None
    if isinstance(stored, Group):
        return {
            "name": stored.name,
            "members": sorted(stored.user_set.values_list("username", flat=True)),
            "permissions": sorted(stored.permissions.values_list("codename", flat=True)),
        }
    return {
        "name": stored.username,
        **{name: getattr(stored, name) for name in USER_FIELDS},
        "groups": sorted(stored.groups.values_list("name", flat=True)),
        "permissions": sorted(stored.user_permissions.values_list("codename", flat=True)),
        "password": stored.password,
        "subject": Identity.objects.filter(user=stored).values_list("subject", flat=True).first(),
    }


def record_change(
    subject: User | Group, before: Snapshot | None, actor: User | None, source: str = ""
) -> None:
    """Record how it differs from `before`, if at all. Call it after the change.

    `source` names the single sign-on provider whose claims made the change.
    """
    by = {"source": source} if source else {}
    noun, after = "group" if isinstance(subject, Group) else "account", snapshot(subject)
    if before and after:
        changes = {
            name: {"from": before[name], "to": value}
            for name, value in _public(after).items()
            if value != before[name]
        }
        if changes:
            record(f"{noun}.changed", actor, data={noun: after["name"], "changes": changes, **by})
        if before.get("password") != after.get("password"):
            record("account.password_changed", actor, data={noun: after["name"]})
    elif known := before or after:
        facts = _public(known)
        event = f"{noun}.deleted" if before else f"{noun}.created"
        record(event, actor, data={noun: facts.pop("name"), **facts, **by})


@contextlib.contextmanager
def recording_saves() -> Iterator[None]:
    """For Django's own commands, which save an account and know nothing of the trail."""
    before: list[Snapshot | None] = []

    def saving(instance: User, **kwargs: Any) -> None:
        before.append(snapshot(instance))

    def saved(instance: User, **kwargs: Any) -> None:
        record_change(instance, before.pop(), None)

    pre_save.connect(saving, User)
    post_save.connect(saved, User)
    try:
        yield
    finally:
        pre_save.disconnect(saving, User)
        post_save.disconnect(saved, User)


def _public(known: Snapshot) -> Snapshot:
    return {name: value for name, value in known.items() if name != "password"}
