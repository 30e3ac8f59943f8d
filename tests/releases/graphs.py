"""The graphs of the stored runs. They stand for a user's code, so they never change."""

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from typing_extensions import TypedDict

from approvals.ask import ask
from workflows.keys import idempotency_key


def reply(state):
    count = len(state["messages"])
    return {"messages": [AIMessage(f"Reply to message {count}. " + "订单已收到。" * 20)]}


class Payment(TypedDict, total=False):
    amount: str
    paid: str
    key: str


def confirm(state):
    key = idempotency_key()
    answer = ask("Pay this?", {"amount": state["amount"], "key": key})
    return {"paid": answer.details["amount"] if answer.approved else "0", "key": key}


chat = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()
_inner = StateGraph(Payment).add_node(confirm).add_edge(START, "confirm").compile()
payment = StateGraph(Payment).add_node("inner", _inner).add_edge(START, "inner").compile()
