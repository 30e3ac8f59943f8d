"""Three teams sign off at the same time, in any order. One refusal stops the contract."""

import operator
from functools import partial
from typing import Annotated

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

TEAMS = ["legal", "finance", "security"]


class Request(BaseModel):
    """Collect the sign-offs for a contract."""

    contract: str = Field("Two-year hosting agreement", min_length=1)


class State(TypedDict, total=False):
    contract: str
    # Parallel nodes write to this in the same step, so it needs a reducer.
    signoffs: Annotated[dict[str, bool], operator.or_]
    result: str


def sign_off(team: str, state: State) -> State:
    answer = interrupt({"question": f"Does {team} sign off?", "action_details": state["contract"]})
    return {"signoffs": {team: answer is True}}


def conclude(state: State) -> State:
    if refused := [team for team in TEAMS if not state["signoffs"][team]]:
        return {"result": f"Not signed. Refused by: {', '.join(refused)}."}
    return {"result": f"Signed: {state['contract']}"}


builder = StateGraph(State, input_schema=Request)
for team in TEAMS:
    builder.add_node(team, partial(sign_off, team))
    builder.add_edge(START, team)
builder.add_node(conclude)
builder.add_edge(TEAMS, "conclude")  # A list of sources waits for all of them.
graph = builder.compile()
