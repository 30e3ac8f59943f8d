"""A refund that notifies the customer once, though its node runs again on resuming."""

import logging
from decimal import Decimal
from typing import Any

from langgraph.func import task
from langgraph.graph import START, StateGraph
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from approvals.ask import ask
from workflows.keys import idempotency_key

logger = logging.getLogger(__name__)


class Request(BaseModel):
    """Ask for a refund. The reviewer may lower the amount."""

    order_id: str = Field("ORD-007", min_length=1, title="Order ID")
    amount: Decimal = Field(Decimal("349.90"), gt=0, lt=10**9, title="Amount (GBP)")
    reason: str = Field("Two of the ten trays arrived bent", min_length=1)


class State(TypedDict, total=False):
    order_id: str
    amount: Decimal
    reason: str
    approved_refund: dict[str, Any] | None
    result: str


@task
def notify_customer(order_id: str) -> None:
    # A finished task is remembered across a resume. The key covers a crash before it is saved:
    # give it to your mail service, which then drops the repeat.
    logger.info("Told the customer that %s is under review (key %s)", order_id, idempotency_key())


def review(state: State) -> State:
    notify_customer(state["order_id"]).result()
    asked, note = state["amount"], state["reason"]
    details = {"order_id": state["order_id"], "amount": asked, "currency": "GBP"}
    while answer := ask("Refund this order?", details, description=note, editable=["amount"]):
        amount = answer.details["amount"]
        if isinstance(amount, Decimal) and amount.is_finite() and 0 < amount <= asked:
            return {"approved_refund": answer.details}
        note = f"{state['reason']}\n\nThe amount must be above 0, and at most {asked:,f}."
    return {"approved_refund": None}


def pay(state: State) -> State:
    if not (refund := state["approved_refund"]):
        return {"result": f"The refund of {state['order_id']} was refused."}
    logger.info("Paid %s (key %s)", refund["amount"], idempotency_key())
    return {"result": f"Refunded {refund['amount']:,f} GBP on {refund['order_id']}."}


builder = StateGraph(State, input_schema=Request)
builder.add_sequence([review, pay])
builder.add_edge(START, "review")
graph = builder.compile()
