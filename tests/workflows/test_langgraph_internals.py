"""One test for each thing that `workflows.langgraph_internals` assumes, on the real libraries.

When an upgrade fails one of these, that module is the place to mend.
"""

import asyncio
import json
import os
import re
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Annotated
from unittest import mock

import httpx
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde import event_hooks
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, Send, interrupt
from langgraph_sdk import get_client
from typing_extensions import TypedDict

from approvals.agents import ReviewResults, ToolGuard, order_check
from tests.agents.scripts import HELLO, Playback, calls
from tests.driving import Log, chain
from tests.pages import asking
from tests.versions import MODES, needs, reviewing
from workflows import keys
from workflows import langgraph_internals as internals
from workflows.checkpoints import copy_delete
from workflows.checkpoints.codec import SERDE, decode_all, encode
from workflows.checkpoints.saver import DjangoSaver
from workflows.graphs import registry
from workflows.graphs.user_code import reached_from
from workflows.langgraph_internals import BrokenAssumption, DeltaChannel
from workflows.models import Checkpoint

THREAD = {"configurable": {"thread_id": "1"}}


def step(state):
    return {"log": [1]}


async def async_step(state):
    return {"log": [1]}


@tool
def pay(amount: int) -> str:
    """Pay."""
    return f"paid {amount}"


@dataclass
class Parcel:
    weight: int


def saved(*nodes, **options):
    return chain(*nodes, checkpointer=InMemorySaver(), **options)


def writes_of(graph):
    return [write[1:] for write in graph.checkpointer.get_tuple(THREAD).pending_writes]


def reviewing_agent(*more, mode="batched"):
    review = reviewing({"pay": True}, mode)
    model = Playback(turns=[calls(("pay", {"amount": 5}))])
    return create_agent(model, [pay], middleware=[review, *more], checkpointer=InMemorySaver())


def result_after(decision, mode):
    agent = reviewing_agent(mode=mode)
    agent.invoke(HELLO, THREAD)
    answer = {"decisions": [decision]} if mode == "batched" else decision
    return agent.invoke(Command(resume=answer), THREAD)["messages"][2]


# Graphs and nodes


@pytest.mark.parametrize(
    ("node", "function"),
    [
        (step, step),
        (async_step, async_step),
        (partial(step), step),
        (RunnableLambda(step) | RunnableLambda(dict), step),
        (task(step), step),
        (pay, pay.func),
    ],
    ids=["sync", "async", "partial", "sequence", "task", "tool"],
)
def test_a_nodes_function_is_in_an_attribute_that_we_know(node, function):
    graph = chain(("node", node))
    assert function in list(reached_from(internals.runnable_of(graph.nodes["node"])))


def test_a_checkpoint_names_the_next_node_by_a_channel():
    graph = saved(step, async_step, interrupt_before=["async_step"])
    graph.invoke({}, THREAD)
    values = graph.checkpointer.get_tuple(THREAD).checkpoint["channel_values"]
    assert internals.TRIGGER + "async_step" in values


def test_every_channel_that_is_no_field_has_a_prefix_that_we_know():
    builder = StateGraph(Log).add_node("a", step).add_node("b", step).add_node("c", step)
    graph = builder.add_edge(START, "a").add_edge(START, "b").add_edge(["a", "b"], "c").compile()
    assert [name for name in graph.channels if not name.startswith(internals.OWN_CHANNELS)] == [
        "log"
    ]
    assert any(name.startswith("join:") for name in graph.channels)


def test_a_tool_node_lists_its_tools():
    graph = chain(("tools", ToolNode([pay])), state=MessagesState)
    assert internals.tools_of(graph.nodes["tools"]) == {"pay": pay}


def test_a_node_lists_the_subgraph_that_it_is_or_calls():
    inner = chain(step)
    graph = chain(("is", inner), ("calls", lambda state: inner.invoke(state)))
    assert [internals.children(graph.nodes[name]) for name in ("is", "calls")] == [[inner]] * 2


def test_a_task_can_be_told_from_a_function():
    assert (internals.is_task(task(step)), internals.is_task(step)) == (True, False)


@pytest.mark.parametrize("function", [step, async_step])
def test_an_entrypoint_is_one_node_around_its_function(function):
    assert internals.entrypoint_function(entrypoint()(function)) is function


def test_a_state_graph_keeps_its_builder_and_an_entrypoint_has_none():
    assert internals.builder_of(chain(step)).state_schema is Log
    assert internals.builder_of(entrypoint()(step)) is None


def test_a_subgraphs_checkpoint_names_the_checkpoint_around_it():
    graph = saved(("inner", chain(step)))
    graph.invoke({}, THREAD)
    stored = list(graph.checkpointer.list(None))
    inner = next(each for each in stored if each.config["configurable"]["checkpoint_ns"])
    assert internals.parents_of(inner.metadata)[""] in [each.checkpoint["id"] for each in stored]


def test_a_channel_can_be_emptied():
    assert internals.emptied(chain(step).channels["log"]).get() == []


def test_a_copy_with_our_checkpointer_keeps_all_else():
    graph, saver = chain(step), InMemorySaver()
    twin = internals.with_storage(graph, saver, store := InMemoryStore())
    assert vars(twin) == vars(graph) | {"checkpointer": saver, "store": store}
    assert graph.checkpointer is None


def test_a_subgraph_without_checkpoints_runs_under_sync_durability():
    internals.allow_subgraphs_without_checkpoints()
    graph = saved(("inner", chain(step, checkpointer=False)))
    assert asyncio.run(graph.ainvoke({}, THREAD, durability="sync")) == {"log": [1]}


# Tasks and namespaces


def test_a_namespace_names_each_level_with_its_task():
    seen = []
    saved(
        ("outer", chain(("inner", lambda state: seen.extend(internals.running_levels()))))
    ).invoke({}, THREAD)
    assert [name for name, _ in seen] == ["outer", "inner"]
    assert all(re.fullmatch(r"[0-9a-f-]{36}", task_id) for _, task_id in seen)


def test_callbacks_tell_a_called_task_from_a_node_and_give_each_its_own_place():
    found = {}

    class Listener(BaseCallbackHandler):
        def on_chain_start(self, serialized, inputs, **kwargs):
            if each := internals.task_in(kwargs.get("metadata")):
                found[each.id] = each

    def node(state):
        return {"log": [task(step)(state).result(), task(step)(state).result()]}

    saved(node).invoke({}, THREAD | {"callbacks": [Listener()]})
    tasks = [each for each in found.values() if each.name != START]
    assert [(each.name, each.is_call) for each in tasks] == [("node", False), *[("step", True)] * 2]
    assert len({each.place for each in tasks}) == 3
    assert internals.path_of(tasks[1].namespace, without=[tasks[1].id]) == ("node",)


def test_a_registered_handler_hears_a_call_that_was_not_given_it():
    heard = []

    class Listener(BaseCallbackHandler):
        def on_tool_start(self, serialized, input_str, **kwargs):
            heard.append(kwargs["inputs"])

    handler = ContextVar("listener", default=None)
    internals.hear_every_call(handler, inheritable=False)
    token = handler.set(Listener())
    pay.invoke({"amount": 5})
    handler.reset(token)
    assert heard == [{"amount": 5}]


# Writes and checkpoints


def test_a_tasks_last_write_of_answers_lists_all_that_it_took():
    graph = internals.with_storage(asking("a", "b", "c"), InMemorySaver(), InMemoryStore())
    graph.invoke({}, THREAD)
    for answer in ("one", ["two"]):
        [asked] = graph.get_state(THREAD).interrupts
        graph.invoke(Command(resume={asked.id: answer}), THREAD)
    assert internals.answers_in(writes_of(graph)) == ["one", ["two"]]
    assert [each.value for each in dict(writes_of(graph))[internals.INTERRUPT]] == ["c"]


def test_errors_interrupts_and_answers_have_places_of_their_own():
    channels = (internals.ERROR, internals.INTERRUPT, internals.RESUME)
    places = {internals.position_of(channel, 7) for channel in channels}
    assert len(places) == 3
    assert max(places) < 0
    assert internals.position_of("log", 7) == 7


@pytest.mark.parametrize("handled", [False, True])
@needs("error handlers")
def test_an_error_is_marked_if_its_node_will_handle_it(handled):
    written = set()

    class Saver(InMemorySaver):
        def put_writes(self, config, writes, *args, **kwargs):
            written.update(channel for channel, _ in writes)

    options = {"error_handler": step} if handled else {}
    builder = StateGraph(Log).add_node("fails", lambda state: 1 / 0, **options)
    graph = builder.add_edge(START, "fails").compile(checkpointer=Saver())
    try:
        graph.invoke({}, THREAD)
    except ZeroDivisionError:
        assert not handled
    assert (internals.ERROR in written, internals.HANDLED in written) == (True, handled)


def with_a_delta(frequency):
    def extend(held, batches):
        return [*held, *(item for batch in batches for item in batch)]

    class State(TypedDict):
        log: Annotated[list, DeltaChannel(extend, snapshot_frequency=frequency)]

    graph = saved(("node", step), state=State)
    graph.invoke({"log": [0]}, THREAD)
    return graph.checkpointer.get_tuple(THREAD)


@needs("DeltaChannel")
def test_a_checkpoint_names_the_delta_channels_that_it_does_not_hold():
    latest = with_a_delta(frequency=100)
    assert internals.delta_channels(latest.metadata) == ["log"]
    assert "log" not in latest.checkpoint["channel_values"]


@needs("DeltaChannel")
def test_a_delta_channels_snapshot_wraps_its_value():
    stored = with_a_delta(frequency=1).checkpoint["channel_values"]["log"]
    assert stored != [0, 1]
    assert internals.without_snapshot(stored) == [0, 1]


def test_a_graph_goes_on_from_a_checkpoint_that_we_edited():
    graph = saved(step, ("second", step), interrupt_before=["second"])
    graph.checkpointer.get_next_version = DjangoSaver().get_next_version
    graph.invoke({}, THREAD)
    latest = graph.checkpointer.get_tuple(THREAD)
    checkpoint, metadata = internals.edited_checkpoint(
        latest.checkpoint, latest.metadata, ["log"], datetime.now(UTC)
    )
    checkpoint["channel_values"] = checkpoint["channel_values"] | {"log": ["edited"]}
    graph.checkpointer.put(latest.config, checkpoint, metadata, checkpoint["channel_versions"])
    assert graph.invoke(None, THREAD) == {"log": ["edited", 1]}


# The serializer


def test_serialized_values_can_be_joined_into_one_array():
    values = [{"a": 1}, "text", datetime(2030, 1, 2, tzinfo=UTC)]
    assert {SERDE.dumps_typed(each)[0] for each in values} == {internals.MSGPACK}
    assert decode_all([encode(each) for each in values]) == values


def test_strict_mode_reports_the_class_that_it_blocks(caplog):
    strict = JsonPlusSerializer(allowed_msgpack_modules=None)
    loaded = internals.load_value(strict, *strict.dumps_typed(Parcel(3)), quietly=True)
    assert loaded == ({"weight": 3}, {f"{__name__}.Parcel"})
    assert caplog.messages == []


# LangChain's agents


def test_an_agents_nodes_lead_to_its_middleware_in_the_order_listed():
    class Async(AgentMiddleware):
        async def abefore_model(self, state, runtime):
            pass

    last = Async()
    found = internals.middleware_by_node(reviewing_agent(last).builder)
    assert list(found) == ["HumanInTheLoopMiddleware.after_model", "Async.before_model"]
    assert [type(each) for each in found.values()] == [HumanInTheLoopMiddleware, Async]


def test_an_agents_builder_lists_its_tools():
    assert internals.tools_in(reviewing_agent().builder) == {"pay": pay}


def test_create_agent_compiles_its_graph_through_the_method_that_we_wrap(monkeypatch):
    seen = []
    monkeypatch.setattr(StateGraph, "compile", StateGraph.compile)  # Puts it back afterwards.
    internals.before_each_compile(seen.append)
    assert [reviewing_agent().builder] == seen


@needs("field for edits")
def test_a_follower_sees_a_batchs_edits_before_its_tools_run():
    seen, builder = [], reviewing_agent().builder

    async def follower(state, update, runtime):
        if update:
            seen.append((update[internals.EDITS], [each.type for each in state["messages"]]))

    async def edit():
        internals.after_node(builder, "HumanInTheLoopMiddleware.after_model", follower)
        agent = builder.compile(checkpointer=InMemorySaver())
        await agent.ainvoke(HELLO, THREAD)
        decision = {"type": "edit", "edited_action": edited}
        await agent.ainvoke(Command(resume={"decisions": [decision]}), THREAD)

    edited = {"name": "pay", "args": {"amount": 1}}
    asyncio.run(edit())
    assert seen == [({"call-0-0": edited}, ["human", "ai"])]


@pytest.mark.parametrize("mode", MODES)
@needs("such words")
def test_the_words_in_which_the_model_hears_of_an_edit(mode):
    edit = {"type": "edit", "edited_action": {"name": "pay", "args": {"amount": 1}}}
    text = result_after(edit, mode).text
    opening = re.match(internals.EDITED_RESULT, text, re.DOTALL)
    args, end = json.JSONDecoder().raw_decode(text, opening.end())
    rest = re.sub(internals.AFTER_ARGUMENTS, "", text[end:], count=1)
    assert (opening[1], args, rest) == (internals.EDIT_NOTICE, {"amount": 1}, "paid 1")


@pytest.mark.parametrize("mode", MODES)
@needs("such words")
def test_the_words_in_which_the_model_hears_of_a_rejection(mode):
    text = result_after({"type": "reject", "message": "Too much"}, mode).text
    assert re.fullmatch(internals.REJECTED_RESULT, text)[1] == "Too much"


@pytest.mark.parametrize(
    ("decision", "supplied"),
    [({"type": "respond", "message": "paid 5"}, True), ({"type": "approve"}, False)],
)
@needs("such words")
def test_a_result_that_a_reviewer_supplied_is_marked(decision, supplied):
    result = result_after(decision, "per_call")
    assert internals.is_from_reviewer(result.additional_kwargs) is supplied


# Where an assumption no longer holds


@pytest.fixture
def unchecked():
    """Some assumptions are checked only once in a process."""
    for check in ("_require_findable_functions", "_require_blocked_classes_reported"):
        getattr(internals, check).cache_clear()


@pytest.mark.parametrize(("name", "value"), [("TRIGGER", "next:"), ("WRAPPED", ("other",))])
def test_no_graph_loads_if_a_deploy_could_not_be_checked(
    serve_graphs, unchecked, monkeypatch, name, value
):
    monkeypatch.setattr(internals, name, value)
    serve_graphs(under_test=chain(step))
    assert "cannot keep decisions safe" in registry.failures()["under_test"]


def test_no_task_runs_if_its_place_cannot_be_read(drive, monkeypatch):
    ran = []
    monkeypatch.setattr(internals, "BEFORE_ID", "=")
    run = drive(chain(("pay", ran.append)))
    assert (run.status, ran) == ("failed", [])
    assert "how a task is named" in run.error


def test_answers_in_another_shape_are_not_counted():
    with pytest.raises(BrokenAssumption):
        internals.answers_in([(internals.RESUME, {"0": "yes"})])


def test_nothing_is_pruned_if_delta_channels_cannot_be_found(drive, monkeypatch):
    run = drive(chain(step))
    monkeypatch.setattr(internals, "DELTA_COUNTERS", "renamed")
    count = Checkpoint.objects.count()
    with pytest.raises(BrokenAssumption):
        copy_delete.keep_latest(run.id)
    assert Checkpoint.objects.count() == count > 1


def test_nothing_loads_if_a_blocked_class_would_go_unreported(unchecked, monkeypatch):
    monkeypatch.setattr(event_hooks, "_listeners", [])
    with pytest.raises(BrokenAssumption):
        decode_all([encode("anything")])


def test_no_key_is_given_if_tool_calls_would_share_it(monkeypatch):
    monkeypatch.setattr(keys, "_tool_calls", keys.ToolCalls())  # LangChain never calls this one.
    with pytest.raises(BrokenAssumption):
        saved(("pay", lambda state: {"log": [keys.idempotency_key()]})).invoke({}, THREAD)


@pytest.mark.parametrize(
    "make", [lambda: ToolGuard(lambda call: None), lambda: ReviewResults([pay])]
)
def test_an_agent_whose_order_was_never_checked_does_not_run(monkeypatch, make):
    monkeypatch.setattr(order_check, "middleware_by_node", lambda builder: {})
    agent = reviewing_agent(make())
    with pytest.raises(BrokenAssumption):
        agent.invoke(HELLO, THREAD)


@needs("field for edits")
def test_an_agent_is_not_built_if_a_batchs_edits_could_not_be_checked(monkeypatch):
    monkeypatch.setattr(order_check, "EDITS", "renamed")
    with pytest.raises(BrokenAssumption):
        reviewing_agent(ToolGuard(lambda call: None))


def test_only_a_graphs_last_checkpoint_leads_nowhere():
    builder = (
        StateGraph(MessagesState)
        .add_node("first", lambda state: {})
        .add_node("sent", lambda state: {})
    )
    builder.add_edge(START, "first").add_conditional_edges("first", lambda s: [Send("sent", {})])
    graph, config = builder.compile(saver := InMemorySaver()), {"configurable": {"thread_id": 1}}
    graph.invoke({"messages": []}, config)
    found = [internals.leads_nowhere(graph, each.checkpoint) for each in saver.list(None)]
    assert found == [True, False, False, False]


def test_a_client_with_no_address_uses_our_transport():
    asked = []

    def answer(request):
        asked.append(request.url.path)
        return httpx.Response(200, json=[])

    with mock.patch.dict(vars(internals.sdk_client)), mock.patch.dict(os.environ):
        internals.serve_local_clients(lambda: httpx.MockTransport(answer))
        assert asyncio.run(get_client().assistants.search()) == []
    assert [path.endswith("/assistants/search") for path in asked] == [True]


def test_a_resume_by_id_is_told_apart_and_reaches_the_nodes_config():
    seen = {}

    def ask(state, config):
        seen.update(config["configurable"])
        return {"log": [interrupt("Go on?")]}

    graph = saved(ask)
    (question,) = graph.invoke({}, THREAD)["__interrupt__"]
    assert [internals.is_resume_map(each) for each in ({question.id: 1}, {"id": 1}, {})] == [
        True,
        False,
        False,
    ]
    assert graph.invoke(Command(resume={question.id: 1}), THREAD)["log"] == [1]
    assert (seen[internals.RESUMING], seen[internals.RESUME_MAP]) == (True, {question.id: 1})
