"""Rejects an order and blocks its customer, in one step. An undo takes back both."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.dispatch import receiver
from django.utils.translation import gettext as _

from approvals import audit
from approvals.config import changing, sections
from approvals.config.sections import BLOCKED
from approvals.inbox.decide import decide, get_approval
from approvals.models import Approval, Decision
from approvals.models.orders import takes_orders
from approvals.order_rules import plain_key
from approvals.orders import block_list
from approvals.orders.reading import details_in
from approvals.orders.records import is_about_an_order
from approvals.questions import kind_of
from approvals.signals import item_changed
from approvals.users.roles import Visitor, roles_of
from workflows.db.user_model import User
from workflows.errors import Invalid, Refused


def customer_of(approval: Approval) -> str:
    """Empty unless the order rules judge this item's orders, and it names a customer."""
    is_order = is_about_an_order(approval) and (approval.known or takes_orders(approval.workflow))
    if not (is_order or kind_of(approval.kind).holds_nothing_up):
        return ""
    customer = details_in(approval.pause.payload).get("customer")
    return str(customer).strip() if plain_key(customer) else ""


def may_block(user: Visitor, approval: Approval) -> bool:
    customer = roles_of(user).sets_rules and customer_of(approval)
    return bool(customer) and not block_list.has(str(customer))


@transaction.atomic
def reject_and_block(
    approval_id: UUID, user: User, action: str, value: Any, **more: Any
) -> Approval:
    """It takes what `decide` takes."""
    item = get_approval(user, approval_id)
    changing.require_editor(user)
    if not (customer_of(item) and item.question.action(action).is_refusal):
        raise Invalid(_("Only the rejection of an order that names a customer can block them."))
    approval = decide(approval_id, user, action, value, **more)
    Decision.objects.filter(approval=approval, user=user, void=False).update(blocks_customer=True)
    if not approval.undo_until:
        changing.change(user, BLOCKED, customer_of(approval), True)
    return approval


@receiver(item_changed)
def block_on_delivery(approval: Approval, event: str, **kwargs: Any) -> None:
    if event != "delivered" or not (vote := approval.outcome) or not vote.blocks_customer:
        return
    customer = customer_of(approval)
    try:
        with transaction.atomic():
            # Their right was checked when they answered.
            changing.submit(vote.user, [sections.change_to(BLOCKED, customer, True)])
    except Refused as error:
        # The rejection must go through all the same.
        data = {"name": customer, "reason": str(error)}
        audit.record("order.block_failed", vote.user, run=approval.run, data=data)
