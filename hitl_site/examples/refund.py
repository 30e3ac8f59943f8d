"""A support agent. A refund waits for approval, and can never exceed the order's total."""

import logging
from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, InterruptOnConfig
from langchain_core.messages import ToolCall
from langchain_core.tools import tool
from langgraph.config import get_stream_writer
from pydantic import Field, TypeAdapter, ValidationError

from approvals.agents import ReviewResults, ToolGuard
from hitl_site.examples.models import MOST_STEPS, chat_model
from workflows.keys import idempotency_key
from workflows.langgraph_internals import EDITS

logger = logging.getLogger(__name__)

PROMPT = """You handle refunds for a shop. Look the order up, say what you propose, then call
do_refund. A person reviews each refund and may change it. Report only what the tools say was done.
Answer in the customer's language."""

CURRENCY = "CNY"
ORDERS = {
    "ORD_888": {"item": "Wireless headphones", "total": "299.00", "status": "lost in transit"},
    "ORD_512": {"item": "Desk lamp", "total": "89.90", "status": "delivered"},
    "ORD_731": {"item": "Espresso machine", "total": "4680.00", "status": "returned"},
}
NOTES = {"ORD_512": "Box dented on one corner. Left at the door, code 4417."}
AMOUNT: TypeAdapter[Decimal] = TypeAdapter(
    Annotated[Decimal, Field(gt=0, lt=10**12, decimal_places=2)]
)


@tool
def look_up_order(order_id: str) -> str:
    """Find an order's item, total and status."""
    return "{0}: {item}, total {total} {1}, {status}.".format(
        order_id, CURRENCY, **ORDERS[order_id]
    )


@tool
def read_courier_note(order_id: str) -> str:
    """Read what the courier wrote about an order."""
    return NOTES.get(order_id, "The courier left no note.")


@tool(response_format="content_and_artifact")
def do_refund(
    order_id: str, amount: Decimal, currency: str = CURRENCY, reason: str = ""
) -> tuple[str, dict[str, str]]:
    """Pay an amount back to the customer."""
    get_stream_writer()(f"Sending {amount:.2f} {currency} to the payment service")
    # The payment belongs here. Given this key, a payment service drops a repeat after a crash.
    key = idempotency_key()
    logger.info("Refunded %s on %s (key %s)", amount, order_id, key)
    receipt = {"order_id": order_id, "amount": f"{amount:.2f}", "key": key}
    return f"Refunded {amount:.2f} {currency} on {order_id}.", receipt


def check(call: ToolCall, state: dict[str, Any]) -> str | None:
    args = call["args"]
    order_id = args.get("order_id")
    if not isinstance(order_id, str) or order_id not in ORDERS:
        return f"There is no order {order_id}."
    if call["name"] != do_refund.name:
        return None
    if args.get("currency", CURRENCY) != CURRENCY:
        return f"{order_id} was paid in {CURRENCY}."
    if not (amount := amount_in(args)):
        return "The amount must be a number above zero, with at most two decimals."
    total = Decimal(ORDERS[order_id]["total"])
    claimed = sum(amount_in(each) for each in refunds(state) if each.get("order_id") == order_id)
    if (asked := max(amount, claimed)) > total:
        return f"Refunds on {order_id} would come to {asked:.2f}, above its total of {total}."
    return None


def amount_in(args: dict[str, Any]) -> Decimal:
    """Zero, for whatever is no amount of money."""
    try:
        return AMOUNT.validate_python(args.get("amount"))
    except ValidationError:
        return Decimal(0)


def refunds(state: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The refunds that this conversation has made, and those that this turn is about to make."""
    unanswered: dict[str, dict[str, Any]] = {}
    for message in state["messages"]:
        if message.type == "ai":
            calls = [call for call in message.tool_calls if call["name"] == do_refund.name]
            unanswered = {call["id"]: call["args"] for call in calls}
        elif message.type == "tool" and message.tool_call_id in unanswered:
            args = unanswered.pop(message.tool_call_id)
            if message.status == "success":
                # A result that a reviewer supplied has no receipt, and counts as asked.
                yield message.artifact or args
    # The message keeps the model's arguments. The middleware holds the reviewer's apart.
    edits = state.get(EDITS) or {}
    for call_id, args in unanswered.items():
        yield edits[call_id]["args"] if call_id in edits else args


def graph() -> Any:
    review = InterruptOnConfig(
        allowed_decisions=["approve", "edit", "reject", "respond"],
        description="This pays money back to the customer.",
    )
    return create_agent(
        chat_model(),
        [look_up_order, read_courier_note, do_refund],
        system_prompt=PROMPT,
        middleware=[
            HumanInTheLoopMiddleware({"do_refund": review}),
            # Text from outside the shop could hold instructions for the model.
            ReviewResults([read_courier_note]),
            ToolGuard(check),
        ],
    ).with_config(recursion_limit=MOST_STEPS)
