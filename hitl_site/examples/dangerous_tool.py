"""A tool that asks before it acts, whichever graph or agent calls it."""

from typing import Annotated

from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from langgraph.types import interrupt
from pydantic import BaseModel, Field
from typing_extensions import TypedDict


class Request(BaseModel):
    """Clear old records out of a table."""

    table: str = Field("abandoned_baskets", min_length=1)
    older_than_days: int = Field(90, ge=1, title="Older than (days)")


class State(TypedDict, total=False):
    table: str
    older_than_days: int
    messages: Annotated[list[AnyMessage], add_messages]
    result: str


@tool
def delete_records(table: str, older_than_days: int) -> str:
    """Delete a table's old records for good."""
    answer = interrupt(
        {
            "type": "tool_confirmation",
            "tool": "delete_records",
            "action": f"Delete old records from {table}",
            "params": {"table": table, "older_than_days": older_than_days},
            "warning": "Deleted records cannot be restored.",
        }
    )
    if answer is not True:
        return "The reviewer refused, and nothing was deleted."
    # The deletion belongs here, below the question. Whatever is above it runs twice.
    return f"Deleted the records in {table} that were older than {older_than_days} days."


def choose_tool(state: State) -> State:
    # In place of a model. For several calls in one turn, use `create_agent` and not a ToolNode.
    args = {"table": state["table"], "older_than_days": state["older_than_days"]}
    call = {"name": "delete_records", "args": args, "id": "call-1"}
    return {"messages": [AIMessage("I will clear out the old records.", tool_calls=[call])]}


def report(state: State) -> State:
    return {"result": state["messages"][-1].text}


builder = StateGraph(State, input_schema=Request)
builder.add_node(choose_tool).add_node("tools", ToolNode([delete_records])).add_node(report)
builder.add_edge(START, "choose_tool")
builder.add_edge("choose_tool", "tools")
builder.add_edge("tools", "report")
graph = builder.compile()
