"""The workflow of a second look. `approvals.orders.records` keeps its finding."""

from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from typing_extensions import TypedDict

from approvals.questions.kinds.order import LOOK_TYPE


class State(TypedDict, total=False):
    order: dict[str, Any]
    finding: str


def second_look(state: State) -> State:
    return {"finding": interrupt({"type": LOOK_TYPE, **state["order"]})}


graph = StateGraph(State).add_node(second_look).add_edge(START, "second_look").compile()
