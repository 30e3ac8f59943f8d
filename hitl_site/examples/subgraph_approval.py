"""An approval inside a subgraph, which any parent graph can reuse."""

from decimal import Decimal

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, Field
from typing_extensions import TypedDict


class Request(BaseModel):
    """Buy something, once the spending is approved."""

    item: str = Field("Laptop for the design team", min_length=1)
    quantity: int = Field(3, ge=1, le=10_000)
    unit_price: Decimal = Field(
        Decimal("1450.00"), gt=0, lt=10**9, decimal_places=2, title="Unit price (EUR)"
    )


class Spending(TypedDict, total=False):
    """What the subgraph shares with its parent."""

    item: str
    total: Decimal
    approved: bool


class State(Spending, total=False):
    quantity: int
    unit_price: Decimal
    result: str


def sign_off(state: Spending) -> Spending:
    spending = {"item": state["item"], "amount": state["total"], "currency": "EUR"}
    answer = interrupt({"question": "Approve this spending?", "action_details": spending})
    return {"approved": answer is True}


# Compiled with no checkpointer: a subgraph uses its parent's.
budget_check = StateGraph(Spending).add_node(sign_off).add_edge(START, "sign_off").compile()


def price(state: State) -> State:
    return {"total": state["quantity"] * state["unit_price"]}


def purchase(state: State) -> State:
    if not state["approved"]:
        return {"result": "The spending was refused, and nothing was bought."}
    return {"result": f"Bought {state['quantity']} × {state['item']} for {state['total']:,f} EUR."}


builder = StateGraph(State, input_schema=Request)
builder.add_node(price).add_node("budget_check", budget_check).add_node(purchase)
builder.add_edge(START, "price")
builder.add_edge("price", "budget_check")
builder.add_edge("budget_check", "purchase")
graph = builder.compile()
