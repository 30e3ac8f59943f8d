"""A yes or no before something risky, routed with `Command(goto=...)`."""

from typing import Literal

from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field
from typing_extensions import TypedDict


class Request(BaseModel):
    """Ask before an action is taken."""

    action: str = Field("Deploy release 4.2 to production", min_length=1)
    risk_level: Literal["low", "medium", "high"] = Field("high", title="Risk level")


class State(TypedDict, total=False):
    action: str
    risk_level: str
    result: str


def confirm(state: State) -> Command[Literal["proceed", "stop"]]:
    answer = interrupt(
        {
            "question": "Go ahead with this action?",
            "action_details": state["action"],
            "risk_level": state["risk_level"],
        }
    )
    # Not `if answer`, which would take the text "no" for a yes.
    return Command(goto="proceed" if answer is True else "stop")


def proceed(state: State) -> State:
    return {"result": f"Done: {state['action']}"}


def stop(state: State) -> State:
    return {"result": f"Not done: {state['action']}"}


builder = StateGraph(State, input_schema=Request)
for node in (confirm, proceed, stop):
    builder.add_node(node)
builder.add_edge(START, "confirm")
graph = builder.compile()
