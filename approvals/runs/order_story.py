"""What the page of an order tells: why it was judged so, and its customer's other orders."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from approvals.conf import SECOND_LOOK_WORKFLOW
from approvals.inbox.decide import is_routed
from approvals.models import Approval, Order, OrderRules
from approvals.orders import block_list
from approvals.orders.history import earlier, past_of
from approvals.orders.judging import DAY, Rules, judge
from approvals.orders.reading import amount_from, has_unreadable_time, position_at
from approvals.orders.records import is_about_an_order
from approvals.questions.order_reasons import Assessment
from approvals.runs.actions import visible_runs
from approvals.users.roles import roles_of
from workflows.db.user_model import User
from workflows.lib.values import jsonable

MOST_EARLIER, MOST_RELATED = 30, 10


@dataclass(frozen=True)
class Line:
    """All that is shown of another order to someone who could not open it."""

    order: Order
    amount: Decimal
    # In the rules' currency, where there is a rate.
    size: Decimal
    can_open: bool
    has_same_amount: bool
    has_same_id: bool


@dataclass(frozen=True)
class Story:
    own: Line
    # As it was judged. For an order from before there were rules, its history as it is now.
    known: Assessment
    is_judged: bool
    # Newest first.
    earlier: list[Line]
    # The customer's within 24 hours either way, and any with the same id. Oldest first.
    related: list[Line]
    is_blocked_now: bool
    has_unreadable_time: bool
    reads_rules: bool


def story_of_item(user: User, approval: Approval) -> Story | None:
    if approval.erased_at:
        return None
    if approval.workflow == SECOND_LOOK_WORKFLOW:
        return story_of(user, UUID(approval.pause.payload["run"]), approval.known, True)
    if not is_about_an_order(approval):
        return None
    return story_of(user, approval.run_id, approval.known, is_routed(user, approval))


def story_of(
    user: User, run_id: UUID, known: Assessment | None = None, reviews: bool | None = None
) -> Story | None:
    """A requester who does not review the order is shown only the orders that they sent."""
    if not (order := Order.objects.filter(run=run_id).first()):
        return None
    rules, known = Rules(OrderRules.in_force()), known or order.assessment
    if reviews is None:
        reviews = Approval.objects.routed_to(user).filter(run=run_id).exists()
    shown = Order.objects.defer("details", "assessment").exclude(pk=order.pk)
    if not (reviews or roles_of(user).reads_everything):
        shown = shown.filter(run__requester=user)
    before, related = _others(order, shown)
    asked = [each.run_id for each in (*before, *related)]
    openable = set(visible_runs(user).filter(pk__in=asked).values_list("pk", flat=True))

    def line(other: Order) -> Line:
        amount = amount_from(other.amount)
        return Line(
            other,
            amount,
            rules.converted(other.amount, other.currency) or amount,
            other.run_id in openable,
            (other.amount, other.currency) == (order.amount, order.currency),
            other.order_id == order.order_id,
        )

    return Story(
        line(order),
        known or jsonable(judge(rules, order, past_of(order, rules))),
        known is not None,
        list(map(line, before)),
        list(map(line, related)),
        bool(order.customer) and block_list.has(order.customer),
        has_unreadable_time(order.details),
        roles_of(user).reads_rules,
    )


def _others(order: Order, shown: QuerySet[Order]) -> tuple[list[Order], list[Order]]:
    related = list(shown.filter(order_id=order.order_id).order_by("-id")[:MOST_RELATED])
    before: list[Order] = []
    if order.customer:
        own: Any = bytes(order.position)
        before = list((shown & earlier(order.customer, own)).order_by("-position")[:MOST_EARLIER])
        related += [each for each in before if order.placed_at - each.placed_at < DAY][
            :MOST_RELATED
        ]
        after = shown & earlier(order.customer, position_at(order.placed_at + DAY))
        related += after.filter(position__gt=own).order_by("position")[:MOST_RELATED]
    return before, sorted(set(related), key=lambda each: (bytes(each.position), each.pk))
