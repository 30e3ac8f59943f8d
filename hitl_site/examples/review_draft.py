"""A person passes a draft as it is, or rewrites it."""

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

NOTICE = """\
## {subject}

The shop will be closed for maintenance on **{day}**, from 02:00 to 04:00 UTC.

- Orders placed before then will ship as usual.
- Baskets and saved addresses are kept.

We are sorry for the trouble."""


class Request(BaseModel):
    """Draft a notice to customers, and have it reviewed."""

    subject: str = Field("Planned maintenance", min_length=1)
    day: str = Field("Sunday", min_length=1)


class State(TypedDict, total=False):
    subject: str
    day: str
    draft: str
    edited: bool
    result: str


def write_draft(state: State) -> State:
    # In a node of its own: `review` runs again on resuming, and a model would write another text.
    return {"draft": NOTICE.format(subject=state["subject"], day=state["day"])}


def review(state: State) -> State:
    text = interrupt(
        {"type": "review", "instruction": "Review this notice", "content": state["draft"]}
    )
    return {"result": text, "edited": text != state["draft"]}


builder = StateGraph(State, input_schema=Request)
builder.add_sequence([write_draft, review])
builder.add_edge(START, "write_draft")
graph = builder.compile()
