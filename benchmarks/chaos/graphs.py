"""Graphs of each shape that can ask. Every effect is a line in the log."""

import operator
import os
import time
from collections.abc import Callable
from typing import Annotated, Any

from langgraph.config import get_config
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from typing_extensions import TypedDict

from approvals.ask import ask
from benchmarks.chaos import without
from benchmarks.chaos.log import Log
from benchmarks.chaos.shapes import BREAKPOINT
from workflows.keys import idempotency_key

# Workers import this module, so it is where the benchmark reaches into them.
without.switch_off(os.environ.get(without.VARIABLE))


class State(TypedDict, total=False):
    run: str
    # How long each effect takes, which gives faults something to hit.
    seconds: float
    answers: Annotated[dict[str, Any], operator.or_]


def effect(state: State, step: str, answers: dict[str, Any] | None = None) -> State:
    """`answers` are those that this step acts on, by question."""
    task_id = get_config()["configurable"]["checkpoint_ns"].rpartition(":")[2]
    key, answers = idempotency_key(), answers or {}
    Log().write("step", run=state["run"], step=step, key=key, task=task_id, answers=answers)
    time.sleep(state.get("seconds", 0))
    return {"answers": answers}


def question(state: State, name: str) -> dict[str, Any]:
    return {name: interrupt({"run": state["run"], "name": name})}


def asking(name: str) -> tuple[str, Callable[[State], State]]:
    return name, lambda state: effect(state, name, question(state, name))


def prepare(state: State) -> State:
    return effect(state, "prepare")


def finish(state: State) -> State:
    effect(state, "finish", state["answers"])
    return {}


def both(state: State) -> State:
    return effect(state, "both", question(state, "first") | question(state, "second"))


def pay(state: State) -> State:
    answer = ask("Pay?", {"run": state["run"], "name": "first"})
    return effect(state, "pay", {"first": answer.comment})


def gated(state: State) -> State:
    return effect(state, "gated", {BREAKPOINT: BREAKPOINT})


def after_edit(name: str) -> tuple[str, Callable[[State], State]]:
    return name, lambda state: effect(state, name, {name: state["answers"][name]})


def chain(*nodes: Any, **options: Any) -> Any:
    builder = StateGraph(State).add_sequence(nodes)
    return builder.add_edge(START, next(iter(builder.nodes))).compile(**options)


sequence = chain(prepare, asking("first"), asking("second"), finish)
one_node = chain(both, finish)
subgraph = chain(("inner", chain(asking("first"), asking("second"))), finish)
breakpoint = chain(prepare, gated, finish, interrupt_before=["gated"])
with_ask = chain(pay, finish)
# An edit after a router is stored in another way than one after a plain edge.
stopping = (
    StateGraph(State)
    .add_sequence([after_edit("first"), after_edit("second")])
    .add_conditional_edges(START, lambda state: "first")
    .compile(interrupt_before=["first", "second"])
)
edited = chain(("inner", stopping), finish)
parallel = (
    StateGraph(State)
    .add_node(*asking("first"))
    .add_node(*asking("second"))
    .add_node(finish)
    .add_edge(START, "first")
    .add_edge(START, "second")
    .add_edge(["first", "second"], "finish")
    .compile()
)

act = task(effect)


@entrypoint()
def functional(state: State) -> State:
    answers: dict[str, Any] = {}
    for name in ("first", "second"):
        answers |= act(state, name, question(state, name)).result()["answers"]
    return act(state, "finish", answers).result()
