"""What the tests need of a shop, beyond the manual's sample."""

from pathlib import Path

from django.dispatch import receiver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from shop.graphs import State
from shop.models import Refund

from workflows.signals import run_ended


async def review(state: State) -> State:
    refund = await Refund.objects.aget(pk=state["refund_id"])
    approved = interrupt({"question": "Pay?", "action_details": str(refund.amount)})
    await Refund.objects.filter(pk=refund.pk).aupdate(paid=refund.amount if approved else 0)
    return {"approved": approved}


async_graph = StateGraph(State).add_node(review).add_edge(START, "review").compile()


@receiver(run_ended)
def fail_on_request(run, **kwargs):
    """Runs after the manual's receiver, so that there is a write to roll back."""
    if Path(f"fail-{run.key}").exists():
        raise RuntimeError("The books are closed.")
