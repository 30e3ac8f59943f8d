"""Catches the half of a split order that passed because the other half had not arrived yet."""

from django.db import transaction
from django.db.models import Exists, Max, OuterRef

from approvals.models import Order, OrderRules, OrderSource
from approvals.orders import backlog, second_look
from approvals.orders.history import past_of
from approvals.orders.judging import DAY, Rules, judge
from approvals.orders.reading import position_at
from approvals.questions.kinds.order import LATE
from workflows import periodic


@periodic.every(seconds=5)
def look_again() -> None:
    """An order cannot be called back, so one that would now be held gets a second look."""
    if not (sources := backlog.sources()):
        return
    done = max(each.checked_up_to for each in sources)
    if (last := Order.objects.aggregate(last=Max("pk"))["last"] or 0) <= done:
        return
    if Rules(OrderRules.in_force()).uses_history:
        passed = Order.objects.filter(outcome=Order.Outcome.PASSED, in_history=True, second_look="")
        overtaken = passed.filter(
            customer=OuterRef("customer"),
            position__gt=OuterRef("position"),
            pk__lt=OuterRef("pk"),
            judged_at__lt=OuterRef("arrived_at"),
        )
        new = Order.objects.filter(Exists(overtaken), pk__range=(done + 1, last), in_history=True)
        for late in list(new.exclude(customer="").defer("details", "assessment")):
            day_after = {
                "position__gt": late.position,
                "position__lt": position_at(late.placed_at + DAY),
            }
            for order in passed.filter(**day_after, customer=late.customer, pk__lt=late.pk):
                _judge_again(order)
    OrderSource.objects.filter(checked_up_to__lt=last).update(checked_up_to=last)


def _judge_again(order: Order) -> None:
    """By the rules that it passed, so that only the late order can make the difference."""
    if not order.assessment or not order.assessment["version"]:
        return
    then = Rules(OrderRules.objects.get(pk=order.assessment["version"]))
    if judge(then, order, past_of(order, then))["verdict"] in ("review", "block"):
        with transaction.atomic():
            second_look.ask_for(order, LATE)
