"""Saves and reads policies. `approvals.config` says who may, and whether a change must wait."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals import audit
from approvals.models import GroupInUse, Policy, Priority
from approvals.policies.spec import OnDue, check_policy, groups_in
from approvals.users.roles import Visitor, roles_of
from workflows.db.user_model import User
from workflows.errors import Forbidden, NotFound
from workflows.lib.values import column_text

Document = dict[str, Any]
AS_THEY_ARE = (
    "workflow",
    "order",
    "when",
    "approvals_needed",
    "allow_self",
    "due_in",
    "additional",
)
OPTIONAL_TEXTS = ("node", "kind", "approver_field")


def readable_policies(user: Visitor) -> QuerySet[Policy]:
    if not roles_of(user).reads_rules:
        raise Forbidden(_("Policies are for policy managers, admins and auditors."))
    return stored_policies()


def stored_policies() -> QuerySet[Policy]:
    return Policy.objects.prefetch_related("groups", "escalate_to", "groups_in_use__group")


def get_policy(user: Visitor, name: str) -> Policy:
    if policy := readable_policies(user).filter(name=column_text(name)).first():
        return policy
    raise NotFound(_("There is no such policy."))


def as_stored(name: str, data: Any) -> Document:
    """What `describe` would give once this is saved. Raises `Invalid`."""
    spec = check_policy(name, data)

    def tidied(part: Any) -> Document:
        groups = sorted(set(part.groups))
        return dict(part.model_dump()) | {"groups": groups, "on_due": _on_due(part.on_due)}

    unused = {"groups": [], "approvals_needed": 1} if spec.stages else {}
    return {"name": name} | tidied(spec) | unused | {"stages": list(map(tidied, spec.stages))}


@transaction.atomic
def save_policy(name: str, data: Any, actor: User | None = None) -> Policy:
    """Create or replace it, and any group that it names. Open items keep the rules they have."""
    given = as_stored(name, data)
    ids = {
        each: Group.objects.get_or_create(name=each)[0].pk
        for each in groups_in(given) + _escalation(given)
    }
    on_due = given["on_due"] or {}
    policy, _created = Policy.objects.update_or_create(
        name=name,
        defaults={
            **{each: given[each] for each in AS_THEY_ARE},
            **{each: given[each] or "" for each in OPTIONAL_TEXTS},
            "priority": Priority[given["priority"].upper()],
            "default_action": on_due if "action" in on_due else None,
            "stages": [with_groups(each, ids.__getitem__) for each in given["stages"]] or None,
        },
    )
    policy.groups.set([ids[each] for each in given["groups"]])
    policy.escalate_to.set([ids[each] for each in _escalation(given)])
    policy.groups_in_use.all().delete()
    GroupInUse.objects.bulk_create(GroupInUse(policy=policy, group_id=key) for key in ids.values())
    audit.record("policy.saved", actor, workflow=policy.workflow, data=describe(policy))
    return policy


@transaction.atomic
def delete_policy(name: str, actor: User | None = None) -> Document:
    """Returns the policy as it was."""
    if not (policy := Policy.objects.select_for_update().filter(name=column_text(name)).first()):
        raise NotFound(_("There is no such policy."))
    was = describe(policy)
    policy.delete()
    audit.record("policy.deleted", actor, workflow=policy.workflow, data=was)
    return was


def describe(policy: Policy) -> Document:
    escalate_to = sorted(group.name for group in policy.escalate_to.all())
    names = (
        {each.group_id: each.group.name for each in policy.groups_in_use.all()}
        if policy.stages
        else {}
    )
    due_in = policy.due_in
    return {
        "name": policy.name,
        "workflow": policy.workflow,
        "node": policy.node or None,
        "order": policy.order,
        "when": policy.when,
        "groups": sorted(group.name for group in policy.groups.all()),
        "approvals_needed": policy.approvals_needed,
        "allow_self": policy.allow_self,
        "priority": Priority(policy.priority).name.lower(),
        "due_in": int(due_in) if due_in and due_in == int(due_in) else due_in,
        "on_due": {"escalate_to": escalate_to} if escalate_to else policy.default_action,
        "kind": policy.kind or None,
        "additional": policy.additional,
        "approver_field": policy.approver_field or None,
        "stages": [with_groups(each, names.__getitem__) for each in policy.stages or []],
    }


def with_groups(stage: Document, turned: Callable[[Any], Any]) -> Document:
    """The stage with ids for its groups' names, or the reverse."""
    stage = stage | {"groups": sorted(map(turned, stage["groups"]))}
    if wider := _escalation(stage):
        stage["on_due"] = {"escalate_to": sorted(map(turned, wider))}
    return stage


def _escalation(part: Document) -> list[Any]:
    return list((part["on_due"] or {}).get("escalate_to", []))


def _on_due(given: OnDue | None) -> Document | None:
    if given and given.escalate_to:
        return {"escalate_to": sorted(set(given.escalate_to))}
    return given.model_dump(exclude_none=True) if given else None
