"""Streams: following a reviewer, catching up, and what each reader may see."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel.remote import RemoteGraph
from langgraph.types import Command

from tests.langgraph_api import graphs
from tests.langgraph_api.calls import (
    at_rest,
    decide,
    items_of,
    paused,
    refused,
    until_run_done,
)
from tests.langgraph_api.conftest import install
from tests.langgraph_api.desk_graphs import SECRET

MODES = ["values", "updates", "messages-tuple", "custom"]
FOR_REVIEW = {"X-HITL-Wait": "review"}
PAID = {"n": 2, "log": ["doubled", "paid 2", "is 2"]}


def test_joining_the_thread_delivers_what_follows_a_decision_in_the_desk(site):
    thread, shop = paused(site), site.sdk("shop")
    with shop.http.client.stream("GET", f"/threads/{thread}/stream") as early:
        decide(site, thread, undo_seconds=600)
        assert shop.threads.get(thread)["status"] == "interrupted"
        item = items_of(site, thread)[0]["id"]
        site.api("reviewer").post(f"/approvals/{item}/undo").raise_for_status()
        assert len(shop.runs.list(thread)) == 1
        decide(site, thread)
        assert any(json.dumps(PAID, separators=(",", ":")) in each for each in early.iter_lines())
    late = list(until_run_done(shop.threads.join_stream(thread)))
    assert [each.event for each in late] == ["metadata", "values", "values", "values"]
    assert late[-1].data == PAID
    rest = until_run_done(shop.threads.join_stream(thread, last_event_id=late[1].id))
    assert list(rest) == late[2:]
    lifecycle = shop.threads.join_stream(thread, stream_mode="lifecycle")
    assert list(until_run_done(lifecycle)) == late[:1]


def test_one_request_can_wait_through_a_review(site):
    shop = site.sdk("shop")
    thread = shop.threads.create()["thread_id"]
    with ThreadPoolExecutor() as pool:
        result = pool.submit(shop.runs.wait, thread, "twice", input={"n": 1}, headers=FOR_REVIEW)
        decide(site, thread)
        decide(site, thread, "sea")
        assert result.result()["log"] == ["paid 1", "sea"]

    stream = shop.runs.stream(thread, "twice", input={"n": 2}, headers=FOR_REVIEW)
    assert any("__interrupt__" in each.data for each in stream)
    site.api("reviewer").post(f"/runs/{thread}/cancel", json={"reason": "No"}).raise_for_status()
    assert list(stream)[-1][:2] == ("error", {"error": "RunCancelled", "message": "No"})


def test_a_parent_graph_catches_up_with_a_decision_in_the_desk(site):
    shop = site.sdk("shop")
    config = {"configurable": {"thread_id": (thread := shop.threads.create()["thread_id"])}}
    remote = RemoteGraph("gate", sync_client=shop)
    parent = graphs.line(("remote", remote), checkpointer=InMemorySaver())
    [asked] = parent.invoke({"n": 1}, config)["__interrupt__"]
    refused(403, "not decide it", parent.invoke, Command(resume={asked.id: True}), config)
    decide(site, thread)
    refused(409, "Already decided", parent.invoke, Command(resume={asked.id: False}), config)
    assert parent.invoke(Command(resume={asked.id: True}), config) == PAID


def all_that_is_shown(client, thread, first_run):
    inside = {"checkpoint_ns": f"tools:{thread}"}
    return [
        list(client.runs.join_stream(thread, first_run)),
        list(until_run_done(client.threads.join_stream(thread, last_event_id="-1"))),
        client.runs.join(thread, first_run),
        client.threads.get(thread),
        client.threads.search(ids=[thread]),
        client.threads.get_state(thread, subgraphs=True),
        client.threads.get_history(thread, limit=100),
    ], client.http.client.post(f"/threads/{thread}/history", json={"checkpoint": inside})


def test_a_result_under_review_is_hidden_in_every_stream_state_and_history(site):
    shop, asked = site.sdk("shop"), {"messages": [{"role": "user", "content": "Look it up"}]}
    thread = shop.threads.create()["thread_id"]
    options = {"stream_mode": MODES, "stream_subgraphs": True}
    streamed = list(shop.runs.stream(thread, "reviewed", input=asked, **options))
    run = streamed[0].data["run_id"]
    assert {each.event for each in streamed} == {"metadata", "values", "updates", "messages"}
    assert "This result is hidden" in streamed[-1].data["__interrupt__"][0]["value"]["result"]
    for each in all_that_is_shown(site.sdk("reviewer"), thread, run)[0]:
        assert SECRET in str(each)

    def expect_hidden():
        shown, from_inside = all_that_is_shown(shop, thread, run)
        assert SECRET not in str([streamed, shown, from_inside.text])
        assert from_inside.is_client_error

    expect_hidden()
    replaced = {"resume": {"type": "edit", "content": "Not for you"}}
    site.sdk("reviewer").runs.wait(thread, "reviewed", command=replaced)
    expect_hidden()
    joined = list(until_run_done(shop.threads.join_stream(thread)))
    assert SECRET not in str(joined)
    assert [each["content"] for each in joined[-1].data["messages"][2:]] == ["Not for you", "Done"]


def test_a_question_for_admins_and_a_runs_settings_are_not_shown_to_others(site):
    shop = site.sdk("shop")
    result = shop.runs.wait(None, "debug_pause", input={})
    assert result["__interrupt__"][0]["value"] == "This question is for someone else to see."

    thread = shop.threads.create()["thread_id"]
    options = {"context": {"card": "card 4111"}, "stream_mode": "messages-tuple"}
    run = shop.runs.create(thread, "chat", input={"messages": "A refund"}, **options)["run_id"]
    at_rest(site, thread)
    shown = all_that_is_shown(site.sdk("reviewer"), thread, run)[0]
    assert "asked:" in str(shown[0])
    assert "card 4111" not in str([shown, site.sdk("reviewer").runs.list(thread)])


def test_a_stream_ends_with_its_readers_access(site):
    thread, shop = paused(site), site.sdk("shop")
    stream = site.sdk("reviewer").threads.join_stream(thread, last_event_id="-1")
    next(stream)
    shop.threads.delete(thread)
    assert list(stream)[-1].data["error"] == "NotFound"


def test_streams_hold_no_thread_or_connection_and_outlive_their_server(make_desk):
    """On PostgreSQL the pool is smaller than the number of streams, and the worker is apart."""
    desk = install(make_desk(env={"HITL_DATABASE_POOL": 6}))
    server = desk.serve(*["--no-worker"] * bool(desk.postgres))
    if desk.postgres:
        desk.worker()
    shop = desk.sdk("shop")
    thread = paused(desk)
    [run] = [each["run_id"] for each in shop.runs.list(thread)]
    streams = [shop.runs.join_stream(thread, run, headers=FOR_REVIEW) for _ in range(40)]
    for stream in streams:
        assert any("__interrupt__" in each.data for each in stream)
    waiting = shop.http.client.build_request(
        "GET", f"/threads/{thread}/runs/{run}/join", headers=FOR_REVIEW
    )
    waiting = shop.http.client.send(waiting, stream=True)
    assert desk.sdk("other").runs.wait(None, "plain", input={"n": 1})["n"] == 2

    server.restart()
    # Ended cleanly, it would pass for a whole answer.
    with pytest.raises(httpx.TransportError):
        waiting.read()
    decide(desk, thread)
    with ThreadPoolExecutor(len(streams)) as pool:
        for events in pool.map(list, streams):
            assert [each.event for each in events] == ["metadata", "values", "values", "values"]
            assert events[-1].data == PAID
    assert "Traceback" not in server.log
