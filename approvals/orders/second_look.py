"""Asks a person about an order that has passed. It is a run of its own, so nothing waits for it."""

from approvals.conf import SECOND_LOOK_WORKFLOW
from approvals.models import Order
from approvals.orders.reading import amount_from
from workflows.graphs import registry
from workflows.lib.values import jsonable
from workflows.models import Run
from workflows.runs.start import new_run, queue_new

registry.INTERNAL[SECOND_LOOK_WORKFLOW] = "approvals.orders.second_look_graph:graph"


def ask_for(order: Order, why: str) -> None:
    """At most once for each order. Call it in a transaction."""
    if not Order.objects.filter(run=order.run_id, second_look="").update(second_look="asked"):
        return
    about = {
        "run": order.run_id,
        "order_id": order.order_id,
        "amount": amount_from(order.amount),
        "currency": order.currency,
        "details": order.details,
        "message": why,
    }
    run = new_run(SECOND_LOOK_WORKFLOW, {"order": jsonable(about)}, key=str(order.run_id))
    run.title = order.order_id
    queue_new([run], Run.Priority.NEW)
