"""Two questions in one node: choose a direction, then type its details."""

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, Field
from typing_extensions import TypedDict


class Request(BaseModel):
    """Work out the brief for an article."""

    topic: str = Field("Our new returns policy", min_length=1)


class State(TypedDict, total=False):
    topic: str
    direction: str
    details: str
    result: str


def interview(state: State) -> State:
    # Answers are matched by position, so a node must always ask its questions in the same order.
    direction = interrupt(
        {
            "question": f"What should we write about “{state['topic']}”?",
            "options": ["announcement", "tutorial", "case study"],
        }
    )
    details = interrupt({"question": f"What must the {direction} cover?", "input_type": "text"})
    return {"direction": direction, "details": details}


def write_brief(state: State) -> State:
    return {"result": f"Brief for the {state['direction']}: {state['details']}"}


builder = StateGraph(State, input_schema=Request)
builder.add_sequence([interview, write_brief])
builder.add_edge(START, "interview")
graph = builder.compile()
