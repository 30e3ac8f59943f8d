"""Graphs as a team would bring them. They import nothing of ours, so any server runs them."""

import asyncio
import operator
from dataclasses import dataclass
from typing import Annotated, TypedDict

from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.config import get_config, get_store, get_stream_writer
from langgraph.func import entrypoint
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt
from langgraph_sdk import get_client


class State(TypedDict, total=False):
    n: int
    log: Annotated[list, operator.add]


@dataclass
class Context:
    tone: str = "plain"


def line(*nodes, state=State, context=None, **options):
    builder = StateGraph(state, context_schema=context).add_sequence(nodes)
    first = nodes[0][0] if isinstance(nodes[0], tuple) else nodes[0].__name__
    return builder.add_edge(START, first).compile(**options)


def double(state):
    get_stream_writer()({"doubling": state["n"]})
    return {"n": state["n"] * 2, "log": ["doubled"]}


def report(state):
    return {"log": [f"is {state['n']}"]}


def pay(state):
    agreed = interrupt({"question": "Pay it?", "action_details": {"amount": state["n"]}})
    return {"log": [f"paid {state['n']}" if agreed else "kept"]}


def ship(state):
    return {"log": [interrupt({"question": "Ship how?", "options": ["air", "sea"]})]}


def fail(state):
    raise ValueError("No stock")


async def linger(state):
    """Until the store has an item for its thread."""
    thread = get_config()["configurable"]["thread_id"]
    while not await get_store().aget(("go",), thread):
        await asyncio.sleep(0.05)
    return {"log": ["lingered"]}


def greet(state, runtime: Runtime[Context]):
    return {"log": [runtime.context.tone, get_config()["configurable"].get("shop")]}


def remember(state):
    get_store().put(("notes",), "last", {"n": state["n"]})
    return {"log": ["remembered"]}


async def spawn(state):
    child = await get_client().runs.wait(None, "plain", input={"n": state["n"]})
    return {"log": child["log"]}


def say(text):
    return GenericFakeChatModel(messages=iter([AIMessage(text)])).invoke("")


def offer(state):
    return {"messages": [say(f"You asked: {state['messages'][-1].text}")]}


def settle(state):
    if "refund" not in state["messages"][-1].text:
        return {}
    agreed = interrupt({"question": "Refund the order?", "action_details": {"amount": 40}})
    return {"messages": [say("The refund is on its way" if agreed else "No refund this time")]}


@entrypoint()
def functional(given: dict):
    return {"agreed": interrupt({"question": "Go on?", "action_details": given})}


plain = line(double, report)
gate = line(double, pay, report)
twice = line(pay, ship)
nested = line(double, ("inner", line(pay)), report)
both = StateGraph(State).add_node(pay).add_node(ship)
both = both.add_edge(START, "pay").add_edge(START, "ship").compile()
stops = line(double, report, interrupt_before=["report"])
failing = line(double, fail)
slow = line(linger, report)
configured = line(greet, context=Context)
remembering = line(remember)
spawning = line(spawn)
chat = line(offer, settle, state=MessagesState)
