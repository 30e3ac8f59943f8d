"""Passes, blocks or holds an order, by the desk's order rules. A person decides a held one."""

from decimal import Decimal
from typing import Annotated, Any, Literal

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, Field, StringConstraints, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

from approvals.order_rules import assess, review_limit


class Order(BaseModel):
    """An order to check. Any further fields are kept as details for the reviewer."""

    model_config = {
        "json_schema_extra": {
            "additionalProperties": True,
            "natural_key": "order_id",
            # Its runs are kept as customers' history, and an import's rows are all there before
            # the first is judged.
            "order_rules": True,
            "whole_files": True,
            # The details that order rules go by. An import offers to match columns to them.
            "further_fields": {
                "customer": {"title": "Customer"},
                "placed_at": {"title": "Placed at"},
            },
        }
    }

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
    risk_level: Literal["high", "low", "blocked"]
    risk_reason: str
    approved: bool
    rejection_reason: str
    result: str


def assess_risk(state: State) -> State:
    # Checked again here, for callers that invoke the graph themselves with plain values.
    order = Order.model_validate({name: state.get(name) for name in state})
    checked: State = {"amount": order.amount, "currency": order.currency}
    verdict = assess(dict(order))
    if verdict.action == "pass":
        return {**checked, "risk_level": "low", "approved": True}
    if verdict.action == "review":
        return {**checked, "risk_level": "high", "risk_reason": verdict.reason}
    return {
        **checked,
        "risk_level": "blocked",
        "approved": False,
        "rejection_reason": verdict.reason,
    }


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
    # A shop gives `order_graph` a step of its own. docs/orders.md has a sample.
    money = f"{state['amount']:,f} {state['currency']}"
    return {"result": f"Order {state['order_id']} was executed for {money}."}


def record_rejection(state: State) -> State:
    return {"result": f"Order {state['order_id']} was rejected: {state['rejection_reason']}"}


def after_assessment(state: State) -> Literal["human_review", "execute_order", "record_rejection"]:
    if state["risk_level"] == "blocked":
        return "record_rejection"
    return "execute_order" if state["risk_level"] == "low" else "human_review"


def after_review(state: State) -> Literal["execute_order", "record_rejection"]:
    return "execute_order" if state["approved"] else "record_rejection"


def order_graph(execute: Any = execute_order) -> StateGraph[State, None, Order, State]:
    """The same workflow with an execute step of your own, which is any LangGraph node."""
    builder = StateGraph(State, input_schema=Order)
    builder.add_node(assess_risk).add_node(human_review)
    builder.add_node("execute_order", execute).add_node(record_rejection)
    builder.add_edge(START, "assess_risk")
    builder.add_conditional_edges("assess_risk", after_assessment)
    builder.add_conditional_edges("human_review", after_review)
    builder.add_edge("execute_order", END)
    builder.add_edge("record_rejection", END)
    return builder


builder = order_graph()
graph = builder.compile()

review_limit()  # A wrong setting is reported on loading, not by the first order.
