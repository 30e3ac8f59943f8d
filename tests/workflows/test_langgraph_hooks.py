"""What the hooks in `workflows.langgraph_internals` assume, on the real libraries."""

import asyncio
import warnings

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import NodeInterrupt
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.pregel._loop import PregelLoop
from langgraph.pregel.remote import RemoteGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt

from tests.driving import Log, chain
from workflows import langgraph_internals as internals

THREAD = {"configurable": {"thread_id": "1"}}


def step(name):
    return name, lambda state: {"log": [name]}


class Watching:
    def __init__(self):
        internals.install_hooks()
        self.steps, self.tool_tasks = [], []
        self.config = {"configurable": {"thread_id": "1", internals.HOOKS: self}}

    def before_step(self, step):
        self.steps.append((step, [each.name for each in step.tasks], step.values()))
        return True

    def note_tool_task(self, task_id):
        self.tool_tasks.append(task_id)


def test_the_hook_sees_each_step_and_takes_over_the_breakpoints():
    hooks, inner = Watching(), chain(step("a"), step("b"), interrupt_before=["b"])
    graph = chain(("sub", inner), checkpointer=InMemorySaver())
    assert asyncio.run(graph.ainvoke({}, hooks.config)) == {"log": ["a", "b"]}
    [(seen, values)] = [(each, values) for each, names, values in hooks.steps if names == ["b"]]
    assert (seen.ran, seen.stops_before, values) == (["a"], ["b"], {"log": ["a"]})
    assert (seen.is_nested, seen.is_saved, seen.is_resumed) == (True, True, False)
    assert internals.path_of(seen.namespace) == ("sub",)


def test_only_the_step_that_takes_an_answer_counts_as_resumed():
    hooks = Watching()
    graph = chain(("ask", lambda state: {"log": [interrupt("q")]}), step("b"))
    graph = internals.with_storage(graph, InMemorySaver(), InMemoryStore())
    graph.invoke({}, hooks.config)
    graph.invoke(Command(resume="a"), hooks.config)
    assert [names for each, names, _ in hooks.steps if each.is_resumed] == [["ask"]]


def test_a_graph_that_another_program_runs_is_left_alone():
    internals.install_hooks()
    graph = chain(step("a"), step("b"), interrupt_before=["b"], checkpointer=InMemorySaver())
    assert graph.invoke({}, THREAD) == {"log": ["a"]}


def test_no_run_ends_well_if_the_hook_was_never_called(drive, monkeypatch):
    monkeypatch.setattr(internals, "install_hooks", lambda: None)
    monkeypatch.setattr(PregelLoop, "tick", internals._tick)
    run = drive(chain(step("a"), interrupt_before=["a"]))
    assert (run.status, "how a graph takes its steps" in run.error) == ("failed", True)


@pytest.mark.parametrize(("count", "tasks"), [(1, 0), (3, 3)])
def test_each_of_several_tool_calls_passes_through_our_hook(count, tasks):
    @tool
    def clock() -> str:
        """Tell the time."""
        return "noon"

    hooks, calls = Watching(), [{"name": "clock", "args": {}, "id": str(n)} for n in range(count)]
    graph = chain(("tools", ToolNode([clock])), state=MessagesState)
    asyncio.run(graph.ainvoke({"messages": [AIMessage("", tool_calls=calls)]}, hooks.config))
    assert len(set(hooks.tool_tasks)) == tasks


def test_an_interrupts_id_is_made_from_its_tasks_namespace():
    places = []

    def twice(state, config):
        places.append(config["configurable"]["checkpoint_ns"])
        return {"log": [interrupt(1), interrupt(2)]}

    graph = chain(twice, checkpointer=InMemorySaver())
    asked = [graph.invoke(each, THREAD)["__interrupt__"][0] for each in ({}, Command(resume="a"))]
    assert all(internals.is_own_interrupt(each.id, places[0], n) for n, each in enumerate(asked))
    assert not internals.is_own_interrupt(asked[0].id, "other:1", 0)
    assert not internals.takes_no_answer(asked[0], None)


def test_a_node_interrupt_has_no_id_of_its_own():
    with warnings.catch_warnings(action="ignore"):
        [raised] = NodeInterrupt("Stop").args[0]
    assert internals.takes_no_answer(raised, None)


def test_a_node_lists_the_remote_graph_that_it_is():
    remote = RemoteGraph("shed", client=object(), sync_client=object())
    nodes = chain(("far", remote), ("near", chain(step("a")))).nodes
    assert [internals.calls_a_remote_graph(nodes[name]) for name in ("far", "near")] == [
        True,
        False,
    ]


def test_a_builder_lists_what_follows_a_node():
    builder = StateGraph(Log).add_sequence([step("a"), step("b")]).add_edge(START, "a")
    graph = builder.add_conditional_edges("b", lambda state: END).compile()
    assert [internals.has_router(graph, name) for name in "ab"] == [False, True]
    assert [len(internals.following(graph, name)) for name in "ab"] == [1, 1]


@pytest.mark.parametrize("to_run", [False, True])
def test_a_factorys_runtime_says_whether_it_builds_for_a_run(to_run):
    runtime = internals.runtime_for_factory(store := InMemoryStore(), None, {}, to_run=to_run)
    assert (runtime.store, runtime.execution_runtime is not None) == (store, to_run)
