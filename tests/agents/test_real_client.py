"""The bundled agents on the real ChatOpenAI, which HITL_MODEL points at a loopback provider."""

import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections
from langchain.chat_models.base import _get_chat_model_creator
from langgraph.graph import MessagesState

from hitl_site.examples import is_scripted, refund
from tests.agents.bundled import chat, decide_each, last_words
from tests.agents.provider import DROP, Provider, call, end, words
from tests.driving import Driven, chain
from workflows.engine.streaming import Progress
from workflows.graphs import registry
from workflows.runs.start import start_run

pytest.importorskip("langchain_openai", reason="Install the extra: pip install '.[openai]'")

# Not in OpenAI's shape, as other providers' keys are not.
KEY = "made-up-key-0123456789"
REFUND = {"order_id": "ORD_888", "amount": 19.99}
PROPOSE = [*words("I propose this."), *call("do_refund", REFUND), *end("tool_calls")]
LOOK_UP = [*words("Looking."), *call("get_weather", {"city": "London"}), *end("tool_calls")]
FINISH = [*words("All done."), *end("stop")]
HALF_A_CALL = [*words("And"), *call("do_refund", '{"order_id": "ORD_888", "amount": 2')]
AGENTS = pytest.mark.parametrize(("agent", "first"), [("refund", PROPOSE), ("weather", LOOK_UP)])


@pytest.fixture
def provider(monkeypatch, settings):
    with Provider() as server:
        monkeypatch.setenv("HITL_MODEL", "openai:loopback")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        # Makes the registry load again, here and after the test.
        settings.HITL_GRAPHS = dict(settings.HITL_GRAPHS)
        yield server
        server.shutdown()


@pytest.fixture
def hold():
    yield (event := threading.Event())
    event.set()


def test_split_calls_arrive_whole_and_usage_is_counted_once(provider, drive, ran):
    second = call("do_refund", {"order_id": "ORD_512", "amount": "5.10"}, index=1)
    note = call("read_courier_note", {"order_id": "ORD_512"})
    provider.replies = [
        [*words("Two refunds."), *call("do_refund", REFUND), *second, *end("tool_calls")],
        [*words("A note."), *note, *end("tool_calls")],
        FINISH,
    ]
    run = drive("refund", chat("Refund both."))
    assert not is_scripted()
    assert (run.input_tokens, run.output_tokens, ran) == (100, 7, [])
    decide_each(run, "approve", ("edit", {"amount": "5.00"}))
    assert (run.item.kind, run.input_tokens, len(provider.requests)) == ("tool_result", 200, 2)
    assert last_words(run.decide("edit", "No note.")) == "All done. "
    assert (run.input_tokens, run.output_tokens, len(provider.requests)) == (300, 21, 3)
    assert provider.requests[-1]["messages"][-1]["content"] == "No note."
    assert sorted(ran) == [
        "do_refund ORD_512 5.00",
        "do_refund ORD_888 19.99",
        "read_courier_note ORD_512",
    ]


def fails_and_goes_on(run, provider, ran, message):
    assert run.status == "failed", run
    assert re.search(f"^“model” raised .*{message}", run.error), run.error
    assert (len(ran), run.items) == (1, [])
    assert KEY not in repr([run, *run.steps.values()])
    provider.replies[1], provider.requests = FINISH, []
    return run


FAULTS = {
    "429": ((429, "Rate limit reached"), "429.*Rate limit reached"),
    "401": ((401, "Incorrect API key provided: {key}"), r"401.*provided: \[hidden\]"),
    "dropped": ([*HALF_A_CALL, DROP], "(?i:connection)"),
    "ends in a call": (HALF_A_CALL, "(?i:finish)"),
    "ends in the text": ([*words("The refund was"), "[DONE]"], "(?i:finish)"),
    "ends at once": ([], "(?i:finish|no generation)"),
    "half a call, said to be whole": ([*HALF_A_CALL, *end("tool_calls")], "incomplete arguments"),
    "out of tokens": ([*words("The refund was"), *end("length")], "cut the model's answer short"),
    "one id for two calls": (
        [*PROPOSE[:-3], *call("do_refund", REFUND, 1, "call_0"), *end("tool_calls")],
        "id of its own",
    ),
}


@AGENTS
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_fails_the_run_and_retry_goes_on(provider, drive, ran, capfd, agent, first, fault):
    reply, message = FAULTS[fault]
    provider.replies = [first, reply]
    run = drive(agent, chat("Please help.")).decide("approve")
    fails_and_goes_on(run, provider, ran, message)
    assert last_words(run.retry()) == "All done. "
    assert (len(ran), len(provider.requests), len(run.state["messages"])) == (1, 1, 4)
    assert KEY not in capfd.readouterr().err


@AGENTS
@pytest.mark.parametrize("begun", [False, True])
def test_silence_times_out(provider, drive, ran, monkeypatch, hold, agent, first, begun):
    provider.replies = [first, [*words("The refund"), hold] if begun else hold]
    run = drive(agent, chat("Please help."))
    monkeypatch.setenv("HITL_MODEL_TIMEOUT_SECONDS", "0.2")
    fails_and_goes_on(run.decide("approve"), provider, ran, "timed out. Retry")
    monkeypatch.delenv("HITL_MODEL_TIMEOUT_SECONDS")
    assert (last_words(run.retry()), len(ran)) == ("All done. ", 1)


@pytest.mark.parametrize("nested", [False, True])
def test_tokens_are_stored_before_the_pause_in_few_writes(
    provider, serve_graphs, admin, work, hold, eventually, monkeypatch, nested
):
    text, writes, changes = " ".join(f"word{n}" for n in range(600)), [], Progress.changes

    def counted(progress):
        writes.append("stream" in (fields := changes(progress)))
        return fields

    def work_apart():
        try:
            work()
        finally:
            connections.close_all()

    monkeypatch.setattr(Progress, "changes", counted)
    provider.replies = [[*words(text), hold, *call("do_refund", REFUND), *end("tool_calls")]]
    agent = refund.graph()
    serve_graphs(talker=chain(("agent", agent), state=MessagesState) if nested else agent)
    run = Driven(start_run("talker", chat("Please help."))[0], admin)
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work_apart)
        try:
            eventually(
                lambda: [t["text"] for t in (run.stream or {}).get("texts", [])] == [f"{text} "]
            )
            assert (run.status, run.items) == ("running", [])
        finally:
            hold.set()
        working.result()
    assert (run.item.kind, run.output_tokens) == ("tool_batch", 7)
    assert 0 < sum(writes) < 100


@pytest.mark.parametrize(
    ("variable", "value", "advice"),
    [
        ("OPENAI_API_KEY", None, "OPENAI_API_KEY"),
        ("HITL_MODEL", "no-such-model", "Unable to infer model provider"),
        ("HITL_MODEL_TIMEOUT_SECONDS", "soon", "HITL_MODEL_TIMEOUT_SECONDS must be a number"),
        (None, None, "pip install langchain-openai"),
    ],
)
def test_a_model_that_cannot_be_used_stops_only_the_agents(
    provider, monkeypatch, variable, value, advice
):
    if variable is None:
        monkeypatch.setitem(sys.modules, "langchain_openai", None)
        _get_chat_model_creator.cache_clear()
    elif value is None:
        monkeypatch.delenv(variable)
    else:
        monkeypatch.setenv(variable, value)
    assert set(registry.failures()) == {"refund", "assistant", "weather"}
    assert advice in registry.failures()["refund"]
    assert "order_risk" in registry.workflows()
