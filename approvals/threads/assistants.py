"""Assistants: each workflow's own, and those that people save."""

import contextlib
from typing import Any
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from approvals import audit
from approvals.models import Assistant
from approvals.threads import metadata
from approvals.threads.callers import Caller
from workflows.db import clock
from workflows.errors import Conflict, Forbidden, Invalid, NotFound, Problem
from workflows.graphs import registry
from workflows.lib.values import column_text
from workflows.runs import config as run_config

STARTED = clock.now()


def of_workflow(name: str) -> Assistant:
    served = registry.workflows().get(name)
    return Assistant(
        id=run_config.assistant_id(name),
        workflow=name,
        name=name,
        description=served.description if served else "",
        metadata={"created_by": "system"},
        created_at=STARTED,
        updated_at=STARTED,
    )


def is_saved(assistant: Assistant) -> bool:
    return assistant.pk != run_config.assistant_id(assistant.workflow)


def visible(caller: Caller) -> list[Assistant]:
    return [*_saved(caller), *map(of_workflow, registry.workflows())]


def find(caller: Caller, name_or_id: str) -> Assistant:
    """A workflow's name stands for its own assistant."""
    for name in [*registry.workflows(), *registry.failures()]:
        if name_or_id in (name, str(run_config.assistant_id(name))):
            return of_workflow(registry.get(name).name)
    with contextlib.suppress(ValueError, Assistant.DoesNotExist):
        return _saved(caller).get(pk=UUID(name_or_id))
    message = _("There is no assistant “%(name)s”. Give an id, or one of: %(known)s.")
    raise NotFound(message % {"name": name_or_id[:80], "known": ", ".join(registry.workflows())})


@transaction.atomic
def create(caller: Caller, assistant: Assistant, *, may_exist: bool = False) -> Assistant:
    assistant.owner, assistant.is_shared = caller.account(), caller.roles.is_admin
    _check(assistant)
    if all(assistant.pk != run_config.assistant_id(name) for name in registry.workflows()):
        with contextlib.suppress(IntegrityError), transaction.atomic():
            assistant.save(force_insert=True)
            _record("assistant.saved", caller, assistant)
            return assistant
    with contextlib.suppress(NotFound):
        if may_exist:
            return find(caller, str(assistant.pk))
    raise Conflict(_("An assistant with this id already exists."))


@transaction.atomic
def change(caller: Caller, name_or_id: str, fields: dict[str, Any]) -> Assistant:
    """Its metadata is added to. Any other field is replaced."""
    assistant = _lock_own(caller, name_or_id)
    if fields.get("workflow", assistant.workflow) != assistant.workflow:
        raise Invalid(_("An assistant keeps its graph. Create another one."))
    added = {"metadata": assistant.metadata | fields.get("metadata", {})}
    for name, value in (fields | added).items():
        setattr(assistant, name, value)
    assistant.version, assistant.updated_at = assistant.version + 1, clock.now()
    _check(assistant)
    assistant.save()
    _record("assistant.saved", caller, assistant)
    return assistant


@transaction.atomic
def delete(caller: Caller, name_or_id: str) -> None:
    """Its schedules go with it. Its threads stay."""
    assistant = _lock_own(caller, name_or_id)
    Assistant.objects.filter(pk=assistant.pk).delete()
    _record("assistant.deleted", caller, assistant)


def settings_for(assistant: Assistant, config: Any, context: Any) -> tuple[Any, Any]:
    """The config and context of a run: the assistant's, under those that the run gives."""
    run_config.check(config := run_config.without_own_keys(config or {}))
    saved, context = assistant.config or {}, context or {}
    # Each of the two also fills the other, so a value in either must replace the assistant's.
    given = config.get("configurable", {}).keys() | context.keys()

    def under(own: dict[str, Any], run: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in own.items() if key not in given} | run

    merged = saved | config
    merged["configurable"] = under(saved.get("configurable", {}), config.get("configurable", {}))
    merged["metadata"] = saved.get("metadata", {}) | config.get("metadata", {})
    config = {name: part for name, part in merged.items() if part}
    return config or None, under(assistant.context or {}, context) or None


def _saved(caller: Caller) -> QuerySet[Assistant]:
    if caller.roles.reads_everything:
        return Assistant.objects.all()
    own = Q(owner=caller.user.pk) if caller.user else Q()
    return Assistant.objects.filter(Q(is_shared=True) | own)


def _lock_own(caller: Caller, name_or_id: str) -> Assistant:
    found, user = find(caller, name_or_id), caller.account()
    if not is_saved(found):
        raise Forbidden(_("A graph's own assistant cannot be changed. Create another one."))
    if not (caller.roles.is_admin or (found.owner_id == user.pk and not found.is_shared)):
        raise Forbidden(_("Only its owner and admins can change this assistant."))
    if not (locked := Assistant.objects.select_for_update().filter(pk=found.pk).first()):
        raise NotFound(_("This assistant has just been deleted."))
    return locked


def _check(assistant: Assistant) -> None:
    """Its context may be incomplete, as each run can add to it."""
    run_config.check(assistant.config)
    metadata.checked(assistant.metadata)
    for name, most in (("name", 200), ("description", 10_000)):
        if column_text(getattr(assistant, name), most) != getattr(assistant, name):
            message = _("This is at most %(most)d characters of text.") % {"most": most}
            raise Invalid([Problem((name,), message)])


def _record(event: str, caller: Caller, assistant: Assistant) -> None:
    about = {"assistant": assistant.pk, "name": assistant.name, "version": assistant.version}
    audit.record(event, caller.user, workflow=assistant.workflow, data=about)
