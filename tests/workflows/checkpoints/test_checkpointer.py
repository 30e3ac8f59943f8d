import asyncio
import operator
import uuid
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState
from typing_extensions import TypedDict

from tests.driving import chain
from workflows.checkpoints import packing
from workflows.checkpoints.codec import SERDE
from workflows.checkpoints.saver import DjangoSaver
from workflows.db import threads as db_threads
from workflows.lib.values import same
from workflows.models import Blob

BASE = {"put", "put_writes", "get_tuple", "list", "delete_thread"}


@pytest.fixture
def saver(transactional_db):
    yield DjangoSaver()
    db_threads.close()


@pytest.fixture
def thread():
    return {"configurable": {"thread_id": str(uuid.uuid4())}}


def test_passes_the_base_conformance_tests(saver):
    @checkpointer_test(name="DjangoSaver")
    async def factory():
        yield saver

    results = asyncio.run(validate(factory, capabilities=BASE)).results
    assert [failure for name in BASE for failure in results[name].failures] == []
    assert sum(results[name].tests_passed for name in BASE) == 58


def test_passes_the_optional_conformance_tests(saver):
    @checkpointer_test(name="DjangoSaver")
    async def factory():
        yield saver

    optional = {"copy_thread", "prune", "delete_for_runs"}
    results = asyncio.run(validate(factory, capabilities=optional)).results
    assert [failure for name in optional for failure in results[name].failures] == []
    assert sum(results[name].tests_passed for name in optional) == 23


def test_values_that_json_columns_refuse_come_back_whole(saver, thread):
    values = [Decimal("0.10"), datetime(2026, 1, 2, tzinfo=UTC), "a\x00b", float("inf"), b"\xff"]
    graph = chain(("keep", lambda state: {"log": values}), checkpointer=saver)
    graph.invoke({}, thread)
    assert graph.get_state(thread).values["log"] == values


def test_a_growing_chat_stores_each_message_once(saver, thread):
    def reply(state):
        return {"messages": [AIMessage(uuid.uuid4().hex * 20)]}

    graph = chain(reply, state=MessagesState, checkpointer=saver)
    counts = []
    for _ in range(40):
        graph.invoke({"messages": [HumanMessage(uuid.uuid4().hex * 20)]}, thread)
        counts.append(Blob.objects.count())
    assert counts[39] - counts[19] <= counts[19] + 1
    sizes = [len(state.values["messages"]) for state in graph.get_state_history(thread)]
    assert sizes[::3] == list(range(80, 0, -2))


@pytest.mark.parametrize("frequency", [3, 1000])
def test_delta_channels_read_as_with_langgraphs_own_saver(saver, thread, frequency):
    def extend(held, batches):
        return [*held, *(item for batch in batches for item in batch)]

    class State(TypedDict):
        log: Annotated[list, DeltaChannel(extend, snapshot_frequency=frequency)]
        turns: Annotated[int, operator.add]

    def history(checkpointer):
        node = ("add", lambda state: {"log": [len(state["log"])], "turns": 1})
        graph = chain(node, state=State, checkpointer=checkpointer)
        for turn in range(7):
            graph.invoke({"log": [f"in{turn}"]}, thread)
        return [state.values for state in graph.get_state_history(thread)]

    ours = history(saver)
    assert len(ours[0]["log"]) == 14
    assert ours == history(InMemorySaver())
    saver.prune([thread["configurable"]["thread_id"]])
    graph = chain(("add", lambda state: None), state=State, checkpointer=saver)
    assert graph.get_state(thread).values == ours[0]


leaves = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text(max_size=300)
long_lists = st.lists(st.sampled_from(["x" * 300, "y", {"k": "z" * 400}, [1]]), min_size=15)
values = st.recursive(leaves, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=20)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(values | long_lists)
def test_any_value_survives_the_stored_format(value):
    blobs = {}
    row = packing.to_row(packing.pack(value, SERDE, blobs))
    stored = {digest: packing.seal(data) for digest, data in blobs.items()}
    node = packing.from_row(row)
    found = packing.gather([node], lambda keys: {key: packing.unseal(stored[key]) for key in keys})
    assert same(packing.unpack(node, SERDE, found), value)


def test_an_unknown_format_is_named_and_not_guessed():
    with pytest.raises(ValueError, match="later release"):
        packing.from_row(b"\x09abc")
