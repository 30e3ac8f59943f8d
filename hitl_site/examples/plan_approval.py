"""Drafts a plan, which a person approves, rejects, or sends back with feedback."""

import operator
from typing import Annotated, Literal

from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field
from typing_extensions import TypedDict


class Request(BaseModel):
    """Get a plan for a task, and have it approved before it is carried out."""

    task: str = Field("Move the customer database to the new cluster", min_length=1)


class State(TypedDict, total=False):
    task: str
    plan: list[str]
    feedback: Annotated[list[str], operator.add]
    result: str


def draft_plan(state: State) -> State:
    # A model would write the plan here, from the task and the feedback so far.
    wishes = [f"As the reviewer asked: {wish}" for wish in state["feedback"]]
    return {"plan": ["Take a backup", *wishes, state["task"], "Check the outcome"]}


def review_plan(state: State) -> Command[Literal["execute_plan", "drop_plan", "draft_plan"]]:
    answer = interrupt(
        {
            "question": "Carry out this plan?",
            "plan": state["plan"],
            "options": ["approve", "reject", "revise"],
        }
    )
    if answer == "approve":
        return Command(goto="execute_plan")
    if answer == "reject":
        return Command(goto="drop_plan")
    # "revise" arrives as the reviewer's own words, or as itself if they wrote none.
    wishes = [] if answer == "revise" else [str(answer)]
    return Command(goto="draft_plan", update={"feedback": wishes})


def execute_plan(state: State) -> State:
    return {"result": f"Carried out in {len(state['plan'])} steps: {state['task']}"}


def drop_plan(state: State) -> State:
    return {"result": "The plan was rejected, and nothing was done."}


builder = StateGraph(State, input_schema=Request)
for node in (draft_plan, review_plan, execute_plan, drop_plan):
    builder.add_node(node)
builder.add_edge(START, "draft_plan")
builder.add_edge("draft_plan", "review_plan")
graph = builder.compile()
