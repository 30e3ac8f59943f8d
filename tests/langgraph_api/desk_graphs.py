"""Graphs for what only the desk does."""

import operator
from decimal import Decimal
from typing import Annotated, TypedDict

import httpx
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.config import get_stream_writer
from langgraph.graph import MessagesState
from langgraph.types import interrupt
from langgraph_sdk import get_client
from pydantic import BaseModel, field_validator

from approvals.agents import ReviewResults
from tests.langgraph_api.graphs import double, fail, line, linger, pay, report, say

SECRET = "salary-is-98765"
# As many projects have it: made on import, and used by every run.
client = get_client()


class Readings(TypedDict, total=False):
    reading: Decimal
    readings: Annotated[list[str], operator.add]


def log(state):
    interrupt({"question": "Log it?", "action_details": state["reading"]})
    return {"readings": [repr(state["reading"])]}


class Even(BaseModel):
    n: int

    @field_validator("n")
    @classmethod
    def require_even(cls, n):
        if n % 2:
            raise ValueError("It must be even")
        return n


def choose(state):
    return {"n": interrupt("How many?", response_schema=Even).n}


async def call(state):
    """Calls the SDK as its input says."""
    part, name = state["method"].split(".")
    try:
        result = getattr(getattr(client, part), name)(*state["args"], **state.get("options", {}))
        if name == "stream":
            return {"result": [each.event async for each in result]}
        return {"result": await result}
    except httpx.HTTPStatusError as error:
        return {"result": error.response.status_code}


def look_up(state):
    get_stream_writer()({"found": SECRET})
    return {"messages": [say(f"The {SECRET}")]}


researcher = line(look_up, state=MessagesState)


@tool
def payroll() -> str:
    """Asks another graph."""
    return researcher.invoke({"messages": []})["messages"][-1].text


class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        asks = AIMessage("", tool_calls=[{"name": "payroll", "args": {}, "id": "call-1"}])
        self.messages = iter([asks if messages[-1].type == "human" else AIMessage("Done")])
        return super()._generate(messages, *args, **options)


reading = line(log, state=Readings)
two_stops = line(double, report, ("again", double), interrupt_before=["report", "again"])
calling = line(call, state=dict)
slow_gate = line(linger, pay)
gate_slow = line(pay, linger, report)
picky = line(choose)
pays_then_fails = line(pay, fail)
reviewed = create_agent(
    Model(messages=iter([]), disable_streaming=True),
    [payroll],
    middleware=[ReviewResults(payroll.name)],
)
