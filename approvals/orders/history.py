"""Reads one customer's earlier orders. Each query stays within their part of one index."""

from typing import Any

from django.db.models import Count, Max, QuerySet

from approvals.models import Order
from approvals.orders.judging import DAY, Past, Rules, judge
from approvals.orders.reading import position_at
from workflows.db.compiled import compiled


def past_of(order: Order, rules: Rules) -> Past:
    """An earlier order that no worker has reached counts as blocked if it is going to be."""
    past = Past()
    own: dict[str, Any] = {"customer": order.customer, "before": bytes(order.position)}
    if not order.customer:
        return past
    unjudged = _first_unjudged(**own) if rules.can_block else []
    start = position_at(min([order.placed_at, *unjudged]) - DAY)
    for currency, outcome, by_person, count, largest in _totals(
        customer=order.customer, before=start
    ):
        amount = rules.converted(largest, currency)
        past.add(amount, currency, None, count)
        past.add_outcome(outcome, by_person, amount, count)
    for each in _since(bool(unjudged), **own, start=start):
        amount, outcome = rules.converted(each.amount, each.currency), each.outcome
        if unjudged and not outcome and judge(rules, each, past)["verdict"] == "block":
            outcome = Order.Outcome.BLOCKED
        past.add(amount, each.currency, each.placed_at)
        past.add_outcome(outcome, each.by_person, amount)
    return past


def earlier(customer: str, before: bytes) -> QuerySet[Order]:
    return Order.objects.filter(customer=customer, position__lt=before, in_history=True)


@compiled
def _first_unjudged(*, customer: str, before: bytes) -> QuerySet[Order, Any]:
    found = earlier(customer, before).filter(outcome="").order_by("position")
    return found.values_list("placed_at", flat=True)[:1]


@compiled
def _totals(*, customer: str, before: bytes) -> QuerySet[Order, Any]:
    kinds = earlier(customer, before).values_list("currency", "outcome", "by_person")
    return kinds.annotate(count=Count("pk"), largest=Max("amount"))


@compiled
def _since(with_details: bool, *, customer: str, before: bytes, start: bytes) -> QuerySet[Order]:
    found = earlier(customer, before).filter(position__gte=start).order_by("position")
    return found.defer("assessment", *(() if with_details else ("details",)))
