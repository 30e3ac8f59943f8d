"""Short ways to write order rules and orders."""

from datetime import UTC, datetime, timedelta

from approvals.models import Order
from approvals.orders import versions
from approvals.orders.spec import as_stored
from workflows.runs.start import start_run

START = datetime(2026, 3, 2, 9, tzinfo=UTC)


def rule(name, action, *tests):
    when = [dict(zip(("field", "op", "value"), each, strict=True)) for each in tests]
    return {"name": name, "action": action, "when": when}


SPLIT = rule("Split", "review", ("history.total_24h", ">", 10000))
JUMP = rule("Jump", "review", ("history.times_largest", ">=", 5), ("amount", ">=", 2500))
BLOCKED = rule("Blocked", "block", ("customer", "in_list", "blocked"))


def save(*rules, **more):
    versions.save(as_stored({"rules": list(rules), **more}), None)


def order(order_id, amount, hours=0, customer="C1", **more):
    placed_at = {} if hours is None else {"placed_at": (START + timedelta(hours=hours)).isoformat()}
    named = {} if customer is None else {"customer": customer}
    return {"order_id": order_id, "amount": amount, "currency": "GBP", **named, **placed_at, **more}


def send(*orders, requester=None):
    return [start_run("order_risk", each, requester=requester)[0] for each in orders]


def judged(order_id):
    return Order.objects.get(order_id=order_id, in_history=True).assessment


def verdicts():
    return dict(Order.objects.filter(in_history=True).values_list("order_id", "verdict"))
