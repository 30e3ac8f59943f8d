"""A person confirms that an answer is accurate, or corrects it."""

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

HELP_PAGES = {
    "return": "You can return an item within **30 days** of delivery, in its original packaging.",
    "ship": "Orders ship within **two working days**.",
}


class Request(BaseModel):
    """Answer a customer, and have the answer checked."""

    query: str = Field("How long do I have to return a desk?", min_length=1, title="Question")


class State(TypedDict, total=False):
    query: str
    answer: str
    corrected: bool
    result: str


def look_up(state: State) -> State:
    found = (text for word, text in HELP_PAGES.items() if word in state["query"].lower())
    return {"answer": next(found, "Our help pages do not cover this.")}


def validate(state: State) -> State:
    verdict = interrupt(
        {
            "type": "validation",
            "question": "Is this answer accurate?",
            "customer_asked": state["query"],
            "agent_output": state["answer"],
        }
    )
    if verdict == "accurate":
        return {"result": state["answer"], "corrected": False}
    return {"result": verdict, "corrected": True}


builder = StateGraph(State, input_schema=Request)
builder.add_sequence([look_up, validate])
builder.add_edge(START, "look_up")
graph = builder.compile()
