"""What must not be repeated or reused: answers from caches, and error handlers."""

import pytest
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import CachePolicy, Command, interrupt

from approvals.ask import ask
from tests.driving import Log, chain
from tests.versions import needs
from workflows.keys import idempotency_key
from workflows.models import Run


def gate(state):
    return {"log": [interrupt("Pay?")]}


@task(cache_policy=CachePolicy())
def cached_gate():
    return interrupt("Pay?")


@task
def plain_gate():
    return interrupt("Pay?")


def cached(node, cache=None, **options):
    builder = StateGraph(Log).add_node("gate", node, cache_policy=CachePolicy())
    return builder.add_edge(START, "gate").compile(cache=cache or InMemoryCache(), **options)


def functional():
    return entrypoint(cache=InMemoryCache())(lambda _input: {"log": [cached_gate().result()]})


def then_more():
    return chain(gate, ("more", lambda state: None))


SHAPES = {
    "node": lambda: cached(gate),
    "subgraph": lambda: cached(then_more()),
    "called subgraph": lambda: cached(lambda state, sub=then_more(): sub.invoke({})),  # noqa: B008
    "inside a subgraph": lambda: chain(("sub", cached(gate))),
    "task in a cached node": lambda: cached(lambda state: {"log": [plain_gate().result()]}),
    "cached task": lambda: chain(
        ("gate", lambda state: {"log": [cached_gate().result()]}), cache=InMemoryCache()
    ),
    "entrypoint": functional,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_an_answer_never_comes_from_a_cache(drive, shape):
    assert drive(SHAPES[shape]()).answer("first").state["log"] == ["first"]
    assert drive("under_test").answer("second").state["log"] == ["second"]


def test_nor_does_an_answer_to_ask_or_the_pass_of_a_breakpoint(drive):
    assert drive(cached(lambda state: {"log": [ask("Pay?", {}).approved]})).decide("approve")
    assert drive("under_test").status == "waiting"
    inner = chain(("pay", lambda state: {"log": [1]}), interrupt_before=["pay"])
    assert drive(cached(inner)).decide("continue").status == "done"
    assert drive("under_test").status == "waiting"


@needs("cache that works after a pause")
def test_nor_from_what_another_program_has_cached(drive):
    cache, thread = InMemoryCache(), {"configurable": {"thread_id": "1"}}
    elsewhere = cached(gate, cache, checkpointer=InMemorySaver())
    elsewhere.invoke({}, thread)
    elsewhere.invoke(Command(resume="theirs"), thread)
    assert elsewhere.invoke({}, {"configurable": {"thread_id": "2"}})["log"] == ["theirs"]
    assert drive(cached(gate, cache)).asking == ["Pay?"]


def test_a_node_that_asks_nothing_is_still_cached(drive):
    ran = []
    graph = cached(lambda state: {"log": [ran.append(1)]})
    assert [drive(graph).status, drive("under_test").status, ran] == ["done", "done", [1]]


def with_handler(keys, question=gate):
    def reserve(state):
        raise LookupError("no stock")

    def refund(state):
        keys.append(idempotency_key())
        return {"log": ["refunded"]}

    builder = StateGraph(Log).add_node(reserve, error_handler=refund).add_node("gate", question)
    return builder.add_edge(START, "reserve").add_edge(START, "gate").compile()


@needs("error handlers")
def test_an_error_handler_that_has_finished_does_not_run_again(drive):
    keys = []
    run = drive(with_handler(keys))
    Run.objects.update(status="queued", needs_probe=True)
    assert sorted(run.work().answer("a").state["log"]) == ["a", "refunded"]
    assert len(keys) == 1


@needs("error handlers")
def test_an_error_handler_that_asks_keeps_its_key(drive):
    keys = []

    def reserve(state):
        raise LookupError("no stock")

    def refund(state):
        keys.append(idempotency_key())
        return gate(state)

    builder = StateGraph(Log).add_node(reserve, error_handler=refund)
    assert drive(builder.add_edge(START, "reserve")).answer("a").state["log"] == ["a"]
    assert (len(keys), len(set(keys))) == (2, 1)
