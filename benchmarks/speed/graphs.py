"""The graphs and the inputs that every side is given."""

import ast
import asyncio
import functools
import importlib
import inspect
import time
from pydoc_data.topics import topics
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from typing_extensions import TypedDict

MESSAGE_BYTES = 1024
DOCUMENTED = ["logging", "logging.handlers", "threading", "difflib", "doctest", "email.message"]


def order(number: object) -> dict[str, Any]:
    return {"order_id": f"B-{number}", "amount": "25000.00", "currency": "CNY"}


@functools.cache
def _prose() -> str:
    """Python's language reference and some of its docstrings, with no paragraph twice."""
    texts = list(topics.values())
    for module in DOCUMENTED:
        tree = ast.parse(inspect.getsource(importlib.import_module(module)))
        documented = (ast.Module, ast.ClassDef, ast.FunctionDef)
        texts += [ast.get_docstring(n) or "" for n in ast.walk(tree) if isinstance(n, documented)]
    paragraphs = dict.fromkeys(each for text in texts for each in text.split("\n\n"))
    return " ".join(" ".join(paragraphs).split())


def message(number: int) -> str:
    text = _prose()[number * MESSAGE_BYTES : (number + 1) * MESSAGE_BYTES]
    assert len(text) == MESSAGE_BYTES, "The prose has run out."
    return text


def chat_input(turn: int) -> dict[str, Any]:
    return {"messages": [{"role": "user", "content": message(2 * turn)}]}


def reply(state: MessagesState) -> dict[str, Any]:
    return {"messages": [AIMessage(message(len(state["messages"])))]}


chat = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()


class Job(TypedDict, total=False):
    steps: int


async def wait(state: Job) -> Job:
    await asyncio.sleep(0.2)
    return {"steps": state.get("steps", 0) + 1}


def block(state: Job) -> Job:
    time.sleep(1)
    return {}


blocking = StateGraph(Job).add_node(block).add_edge(START, "block").compile()
slow = (
    StateGraph(Job)
    .add_sequence([("first", wait), ("second", wait), ("third", wait)])
    .add_edge(START, "first")
    .compile()
)
