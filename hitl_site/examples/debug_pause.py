"""Stops between two steps to show the state, which an admin may change."""

from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

PRODUCTS = ["oak desk", "standing desk", "desk lamp", "oak shelf", "office chair"]


class Request(BaseModel):
    """Search the catalogue, with a stop before the search runs."""

    query: str = Field("Oak desk", min_length=1)


class State(TypedDict, total=False):
    query: str
    keywords: list[str]
    limit: int
    result: str


def parse(state: State) -> State:
    return {"keywords": state["query"].lower().split(), "limit": 3}


def inspect(state: State) -> dict[str, Any]:
    answer = interrupt({"debug": True, "message": "Before the search", "current_state": state})
    # Either "continue", or an update to the state.
    return answer if isinstance(answer, dict) else {}


def search(state: State) -> State:
    found = [name for name in PRODUCTS if any(word in name for word in state["keywords"])]
    return {"result": f"Found: {', '.join(found[: state['limit']]) or 'nothing'}"}


builder = StateGraph(State, input_schema=Request)
builder.add_sequence([parse, inspect, search])
builder.add_edge(START, "parse")
graph = builder.compile()
