"""Gives items the form that is meant for them."""

from collections.abc import Sequence

from django.db.models import QuerySet

from approvals.models import Approval, NodeForm
from approvals.questions import FORM, kind_of
from approvals.users.roles import Visitor, roles_of
from workflows.db.compiled import compiled
from workflows.lib.values import same


@compiled
def forms_of(*, workflow: str) -> QuerySet[NodeForm]:
    return NodeForm.objects.filter(workflow=workflow)


def form_for(forms: Sequence[NodeForm], node: str, kind: str) -> NodeForm | None:
    """Among a workflow's forms. One that names no node leaves well-known shapes alone."""
    if not takes_a_form(kind):
        return None
    by_node = {each.node: each for each in forms}
    return by_node.get(node) or (by_node.get("") if kind_of(kind).is_made_up else None)


def takes_a_form(kind: str) -> bool:
    return not (kind_of(kind).is_ours or kind_of(kind).has_protocol)


def own_kind(approval: Approval) -> str:
    """The kind that the item would have with no form."""
    return str(approval.form["was"]) if approval.form else approval.kind


def may_define(user: Visitor, approval: Approval) -> bool:
    """Whether to offer it on the item's page, which is where the buttons may well be wrong."""
    is_guessed = bool(approval.form) or kind_of(approval.kind).is_made_up
    return is_guessed and roles_of(user).sets_rules


def give_form(approval: Approval, forms: Sequence[NodeForm]) -> bool:
    """Set the item's `form` and `kind`, and return whether they changed. Nothing is saved."""
    was, before = own_kind(approval), approval.form
    form = form_for(forms, approval.node, was)
    approval.form = form and {"name": form.name, "was": was, **form.definition}
    approval.kind = FORM.name if form else was
    vars(approval).pop("question", None)
    return not same(before, approval.form)
