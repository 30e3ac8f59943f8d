"""A payload of each kind, and real graphs that ask them. A server can load this module too."""

from typing import Any

from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from typing_extensions import TypedDict

from tests.agents.scripts import Playback, calls
from tests.versions import reviewing

ARGS = {"account": "007", "amount": 100}
FLAGS = dict.fromkeys(["allow_accept", "allow_edit", "allow_respond", "allow_ignore"], True)
REQUEST = {
    "action_request": {"action": "pay", "args": ARGS},
    "config": FLAGS,
    "description": "Rent",
}
SEATS = {"type": "object", "properties": {"seats": {"type": "integer"}}, "required": ["seats"]}
BOOKING = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "seats": {"type": "integer", "default": 2},
        "dry_run": {"type": "boolean", "default": True},
        "room": {"$ref": "#/$defs/room", "default": "r2"},
    },
    "required": ["name"],
    "$defs": {"room": {"enum": ["r1", "r2"], "enumNames": ["Garden", "Cellar"]}},
}

# By kind. A second sample of one kind has a name of its own after a slash.
PAYLOADS = {
    "order": {"type": "approval_required", "order_id": "A1", "amount": 5, "message": "Large"},
    "gate": {"question": "Deploy?", "action_details": "Release 4.2", "risk_level": "high"},
    "gate/tool": {
        "type": "tool_confirmation",
        "tool": "drop_table",
        "action": "Drop a table",
        "params": {"table": "orders"},
        "warning": "There is no backup.",
    },
    "review": {"type": "review", "instruction": "Check this", "content": "# Notice\r\nOpen at 9."},
    "validation": {"type": "validation", "question": "True?", "agent_output": "退货期限是七天。"},
    "debug": {"debug": True, "message": "Look", "current_state": {"tries": 3, "code": "007"}},
    "tool_call": {"question": "Right?", "tool_call": {"name": "pay", "args": ARGS}},
    "tool_approval": {"type": "tool_approval", "name": "pay", "args": ARGS, "description": "Rent"},
    "tool_batch": {
        "action_requests": [
            {"name": "pay", "args": ARGS, "description": "Rent"},
            {"name": "pay", "args": {"account": "008", "amount": 5}},
        ],
        "review_configs": [{"action_name": "pay", "allowed_decisions": ["approve", "edit"]}],
    },
    "tool_result": {"type": "tool_result", "name": "read", "args": {"path": "a"}, "result": "Text"},
    "agent_inbox": [REQUEST],
    "agent_inbox/two": [REQUEST, REQUEST],
    "elicitation": {
        "type": "mcp_elicitation",
        "tool_name": "book",
        "requests": [
            {"key": "party", "message": "How many?", "mode": "form", "requested_schema": SEATS},
            {"key": "card", "message": "Pay", "mode": "url", "url": "https://pay.example/x?y=1"},
        ],
    },
    "choice": {"question": "Plan?", "options": ["approve", "reject", "revise", "007"]},
    "text": {"question": "Name?", "input_type": "text"},
    "open": {"question": "Go on?", "so_far": ["one", "two"]},
}


def elicitation(**schemas):
    """What LangChain asks for an MCP server that wants a form of each of these schemas."""
    requests = [
        {"key": key, "message": f"About {key}", "mode": "form", "requested_schema": schema}
        for key, schema in schemas.items()
    ]
    return {"type": "mcp_elicitation", "tool_name": "book", "requests": requests}


class Asking(TypedDict, total=False):
    payload: Any
    schema: Any
    received: Any


def put(state):
    schema = {"response_schema": state["schema"]} if state.get("schema") is not None else {}
    return {"received": interrupt(state["payload"], **schema)}


asks = StateGraph(Asking).add_node(put).add_edge(START, "put").compile()
stops = StateGraph(Asking).add_node("put", lambda state: {"received": "ran"})
stops = stops.add_edge(START, "put").compile(interrupt_before=["put"])


class Billing(MessagesState):
    invoice: str


def bill(state):
    interrupt({"question": "Pay it?", "action_details": state["invoice"]})


billing = StateGraph(Billing).add_node(bill).add_edge(START, "bill").compile()


def paying_agent(mode, *payments, ran):
    """LangChain's own agent and middleware. `ran` collects what the tool was run with."""

    @tool
    def pay(account: str, amount: int) -> str:
        """Pay."""
        ran.append({"account": account, "amount": amount})
        return "paid"

    model = Playback(turns=[calls(*(("pay", args) for args in payments))])
    review = reviewing({"pay": True}, mode)
    return create_agent(model, [pay], middleware=[review])
