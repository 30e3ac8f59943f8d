"""Saves and deletes forms, for the API and the pages alike, and updates the items that wait."""

from functools import partial
from typing import Any
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals import audit
from approvals.inbox.events import INBOX
from approvals.inbox.given_forms import forms_of, give_form
from approvals.models import Approval, AuditEntry, NodeForm
from approvals.node_forms.spec import FormSpec, check_form
from approvals.sources import local
from approvals.users.roles import Visitor, roles_of
from workflows import pubsub
from workflows.db.user_model import User
from workflows.errors import Conflict, Forbidden, NotFound
from workflows.lib.values import column_text

ITEMS_AT_ONCE = 100


def readable_forms(user: Visitor) -> QuerySet[NodeForm]:
    if not roles_of(user).reads_rules:
        raise Forbidden(_("Forms are for policy managers, admins and auditors."))
    return NodeForm.objects.all()


def get_form(user: Visitor, name: str) -> NodeForm:
    if form := readable_forms(user).filter(name=column_text(name)).first():
        return form
    raise NotFound(_("There is no such form."))


def read_all() -> dict[str, dict[str, Any]]:
    return {each.name: describe(each) for each in NodeForm.objects.all()}


def as_stored(name: str, data: Any) -> dict[str, Any]:
    """What `describe` would give once this is saved. Raises `Invalid`."""
    spec = check_form(name, data)
    return {"name": name, "workflow": spec.workflow, "node": spec.node} | spec.definition()


def write(name: str, document: dict[str, Any] | None, user: User | None) -> object:
    return save_form(user, name, document) if document else delete_form(user, name)


def save_form(user: User | None, name: str, data: Any) -> NodeForm:
    """Create or replace it. `approvals.config` says who may."""
    spec = check_form(name, data)
    before = NodeForm.objects.filter(name=name).values_list("workflow", flat=True).first()
    try:
        form = _store(user, name, spec)
    except IntegrityError:
        taken = NodeForm.objects.filter(workflow=spec.workflow, node=spec.node or "").first()
        message = _("The form “%(name)s” is for the same questions. Change or delete that one.")
        raise Conflict(message % {"name": taken or name}) from None
    # Afterwards, as this locks many runs in turn.
    for workflow in {form.workflow, before or form.workflow}:
        transaction.on_commit(partial(_update_waiting, user, workflow))
    return form


@transaction.atomic
def delete_form(user: User | None, name: str) -> None:
    if form := NodeForm.objects.filter(name=name).first():
        audit.record("form.deleted", user, workflow=form.workflow, data=describe(form))
        form.delete()
        transaction.on_commit(partial(_update_waiting, user, form.workflow))


def describe(form: NodeForm) -> dict[str, Any]:
    about = {"name": form.name, "workflow": form.workflow, "node": form.node or None}
    return about | dict(form.definition)


@transaction.atomic
def _store(user: User | None, name: str, spec: FormSpec) -> NodeForm:
    fields = {"workflow": spec.workflow, "node": spec.node or "", "definition": spec.definition()}
    form, _created = NodeForm.objects.update_or_create(name=name, defaults=fields)
    audit.record("form.saved", user, workflow=form.workflow, data=describe(form))
    return form


def _update_waiting(user: User | None, workflow: str) -> None:
    waiting = Approval.objects.pending().filter(workflow=workflow).order_by("run")
    run_ids = list(dict.fromkeys(waiting.values_list("run", flat=True)))
    for start in range(0, len(run_ids), ITEMS_AT_ONCE):
        _update_items(user, workflow, run_ids[start : start + ITEMS_AT_ONCE])


@transaction.atomic
def _update_items(user: User | None, workflow: str, run_ids: list[UUID]) -> None:
    for run_id in run_ids:
        local.lock(run_id)
    forms = forms_of(workflow=workflow)
    items = Approval.objects.pending().filter(run__in=run_ids)
    # Someone's vote keeps the meaning that it had.
    unanswered = (each for each in items.defer("search") if each.proposal is None)
    if changed := [each for each in unanswered if give_form(each, forms)]:
        Approval.objects.bulk_update(changed, ["form", "kind"])
        audit.append([_entry(user, each) for each in changed])
        pubsub.publish(INBOX, *(pubsub.run_topic(each.run_id) for each in changed))


def _entry(user: User | None, item: Approval) -> AuditEntry:
    about: dict[str, Any] = {"run_id": item.run_id, "approval_id": item.pk}
    data = {"name": item.form and item.form["name"], "form": item.form}
    return audit.entry("approval.form_changed", user, workflow=item.workflow, data=data, **about)
