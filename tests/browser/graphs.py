"""The graphs that only the browser tests' server loads."""

from pathlib import Path
from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from typing_extensions import TypedDict

from hitl_site.examples import refund
from hitl_site.examples.scripted.model import ScriptedModel
from tests.support.waiting import eventually


class Held(ScriptedModel):
    """Holds back its tool calls, and then its last word, until a file appears."""

    def _chunks(self, messages):
        for chunk in super()._chunks(messages):
            if any(call["name"] == "do_refund" for call in chunk.message.tool_call_chunks):
                eventually(Path("call").exists)
            if not chunk.text and "Refunded" in messages[-1].text:
                eventually(Path("finish").exists)
            yield chunk


class Asking(TypedDict, total=False):
    question: str
    result: Any


def ask(state):
    return {"result": interrupt(state["question"])}


question = StateGraph(Asking).add_node(ask).add_edge(START, "ask").compile()


class Posting(Asking, total=False):
    tags: list[str]


stopping = (
    StateGraph(Posting)
    .add_node("post", lambda state: {"result": state["question"]})
    .add_edge(START, "post")
    .compile(interrupt_before=["post"])
)
refund.chat_model = Held
held_refund = refund.graph
