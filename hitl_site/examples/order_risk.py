"""Holds an order above the review limit until a person approves or rejects it."""

import os
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Literal

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, Field, StringConstraints, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict


def review_limit() -> Decimal:
    text = os.environ.get("HITL_ORDER_LIMIT") or "10000"
    try:
        if (limit := Decimal(text)) >= 0 and limit.is_finite():
            return limit
    except InvalidOperation:
        pass
    raise ValueError(f"HITL_ORDER_LIMIT must be a number such as 10000, not {text!r}.")


class Order(BaseModel):
    """An order to check. Any further fields are kept as details for the reviewer."""

    model_config = {"json_schema_extra": {"additionalProperties": True, "natural_key": "order_id"}}

    order_id: Annotated[str, StringConstraints(strip_whitespace=True)] = Field(
        title="Order ID", min_length=1, max_length=100, coerce_numbers_to_str=True
    )
    amount: Decimal = Field(gt=0, lt=10**15)
    currency: str = Field("CNY", description="A three-letter code, such as CNY or GBP.")
    details: SkipJsonSchema[dict[str, Any]] = {}

    @model_validator(mode="before")
    @classmethod
    def keep_other_fields_apart(cls, given: dict[str, Any]) -> dict[str, Any]:
        """An order that claims to be `approved` only gains a detail that says so."""
        own = {name: given[name] for name in given if name in ("order_id", "amount", "currency")}
        details = {name: value for name, value in given.items() if name not in own}
        if list(details) == ["details"] and isinstance(details["details"], dict):
            details = details["details"]
        return {**own, "details": details}

    @field_validator("amount")
    @classmethod
    def limit_the_decimals(cls, amount: Decimal) -> Decimal:
        if int(amount.as_tuple().exponent) < -18:
            raise ValueError("An amount has at most 18 decimal places")
        return amount

    @field_validator("currency")
    @classmethod
    def require_a_code(cls, currency: str) -> str:
        code = currency.strip().upper()
        if len(code) != 3 or not (code.isascii() and code.isalpha()):
            raise ValueError("Write the currency as three letters, such as CNY")
        return code


class State(TypedDict, total=False):
    order_id: str
    amount: Decimal
    currency: str
    details: dict[str, Any]
    risk_level: Literal["high", "low"]
    risk_reason: str
    approved: bool
    rejection_reason: str
    result: str


def assess_risk(state: State) -> State:
    # Checked again here, for callers that invoke the graph themselves with plain values.
    order = Order.model_validate({name: state.get(name) for name in state})
    checked: State = {"amount": order.amount, "currency": order.currency}
    if order.amount <= (limit := review_limit()):
        return {**checked, "risk_level": "low", "approved": True}
    reason = f"The amount is above the review limit of {limit:,f}."
    return {**checked, "risk_level": "high", "risk_reason": reason}


def human_review(state: State) -> State:
    answer = interrupt(
        {
            "type": "approval_required",
            "order_id": state["order_id"],
            "amount": state["amount"],
            "currency": state["currency"],
            "risk_level": state["risk_level"],
            "message": state["risk_reason"],
            "details": state.get("details", {}),
        }
    )
    if answer == "approve":
        return {"approved": True}
    return {"approved": False, "rejection_reason": str(answer)}


def execute_order(state: State) -> State:
    # A real shop would call its order system here, with `workflows.keys.idempotency_key()`.
    money = f"{state['amount']:,f} {state['currency']}"
    return {"result": f"Order {state['order_id']} was executed for {money}."}


def record_rejection(state: State) -> State:
    return {"result": f"Order {state['order_id']} was rejected: {state['rejection_reason']}"}


def after_assessment(state: State) -> Literal["human_review", "execute_order"]:
    return "execute_order" if state["risk_level"] == "low" else "human_review"


def after_review(state: State) -> Literal["execute_order", "record_rejection"]:
    return "execute_order" if state["approved"] else "record_rejection"


builder = StateGraph(State, input_schema=Order)
for node in (assess_risk, human_review, execute_order, record_rejection):
    builder.add_node(node)
builder.add_edge(START, "assess_risk")
builder.add_conditional_edges("assess_risk", after_assessment)
builder.add_conditional_edges("human_review", after_review)
builder.add_edge("execute_order", END)
builder.add_edge("record_rejection", END)
graph = builder.compile()

review_limit()  # A wrong setting is reported on loading, not by the first order.
