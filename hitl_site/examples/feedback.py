"""The smallest pause: a bare string as the question, between two steps."""

from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, Field
from typing_extensions import TypedDict


class Request(BaseModel):
    """Ask what someone thinks of an idea."""

    idea: str = Field("Move the weekly report from Friday to Monday", min_length=1)


class State(TypedDict, total=False):
    idea: str
    proposal: str
    feedback: Any
    result: str


def propose(state: State) -> State:
    return {"proposal": f"{state['idea']}, as a trial for one month"}


def collect_feedback(state: State) -> State:
    # A bare string says nothing about its answer, which may be text, a yes, a no or any JSON.
    return {"feedback": interrupt(f"What do you think of this? {state['proposal']}")}


def record(state: State) -> State:
    said = state["feedback"]
    if isinstance(said, bool):
        said = "yes" if said else "no"
    return {"result": f"Feedback on “{state['idea']}”: {said}"}


builder = StateGraph(State, input_schema=Request)
builder.add_sequence([propose, collect_feedback, record])
builder.add_edge(START, "propose")
graph = builder.compile()
