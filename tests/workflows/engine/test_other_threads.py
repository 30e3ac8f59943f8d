"""Questions from a thread that is not the run's own: a remote graph's, or a subgraph's."""

from contextvars import Context

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel.remote import RemoteGraph
from langgraph.types import Command, interrupt
from langgraph_sdk.schema import StreamPart

from tests.driving import chain
from workflows.errors import Conflict
from workflows.keys import idempotency_key
from workflows.lib.values import jsonable
from workflows.models import Run


def asks(question):
    return question, lambda state: {"log": [interrupt(question)]}


class Server:
    """Stands in for the SDK's client, with a real graph and its own checkpoints behind it."""

    def __init__(self, *nodes):
        self.graph = chain(*nodes, checkpointer=InMemorySaver())
        self.runs = self
        self.fails = None

    async def stream(self, thread_id, input, command, config, stream_mode, **options):
        if self.fails == "before":
            raise ConnectionError("No route")
        thread = {"configurable": config["configurable"] | {"thread_id": thread_id}}
        given = Command(**command) if command else input
        # In a context of its own, or it would run as a subgraph of its caller.
        parts = Context().run(
            lambda: list(self.graph.stream(given, thread, stream_mode=stream_mode))
        )
        if self.fails == "after":
            raise ConnectionError("Reset")
        for mode, data in parts:
            if "__interrupt__" in data:
                asked = [{"value": each.value, "id": each.id} for each in data["__interrupt__"]]
                data = data | {"__interrupt__": asked}
            yield StreamPart(mode, jsonable(data))

    def caller(self, *more):
        return chain(("remote", RemoteGraph("shed", client=self, sync_client=self)), *more)


def statuses(run):
    return [(item.title, item.status) for item in run.approvals.order_by("pause")]


def twice(state):
    return {"log": [interrupt("sweep"), interrupt("demolish")]}


@pytest.mark.parametrize("nodes", [[asks("sweep"), asks("demolish")], [twice]], ids=["two", "one"])
def test_a_remote_graphs_answers_are_recorded_as_they_took_effect(drive, nodes):
    run = drive(Server(*nodes).caller()).answer("a")
    assert statuses(run) == [("sweep", "decided"), ("demolish", "pending")]
    assert (run.answer("b").status, run.state["log"]) == ("done", ["a", "b"])
    assert statuses(run) == [("sweep", "decided"), ("demolish", "decided")]


@pytest.mark.parametrize("fails", ["before", "after"])
def test_an_answer_is_neither_lost_nor_given_to_the_next_question_if_the_line_drops(drive, fails):
    server = Server(asks("sweep"), asks("demolish"))
    run = drive(server.caller())
    server.fails = fails
    assert run.answer("a").status == "failed"
    server.fails = None
    with pytest.raises(Conflict, match="another server"):
        run.ask_again()
    assert statuses(run.retry()) == [("sweep", "decided"), ("demolish", "pending")]
    assert run.answer("b").state["log"] == ["a", "b"]


def test_recovery_while_a_remote_graph_waits_does_not_start_it_again(drive):
    run = drive(Server(("first", lambda state: {"log": [1]}), asks("sweep")).caller())
    Run.objects.update(status="queued", needs_probe=True)
    assert run.work().answer("a").state["log"] == [1, "a"]


def test_an_answer_that_a_remote_graph_has_taken_cannot_be_asked_for_again(drive):
    def fail(state):
        raise RuntimeError("Later")

    run = drive(Server(asks("sweep")).caller(fail)).answer("a")
    with pytest.raises(Conflict, match="another server"):
        run.ask_again()


def test_a_subgraph_may_be_called_with_a_thread_id_of_its_own(drive):
    keys = []
    inner = chain(("key", lambda state: keys.append(idempotency_key())), asks("sweep"))

    def sub(state, config):
        return inner.invoke({}, {"configurable": config["configurable"] | {"thread_id": "mine"}})

    first, second = drive(chain(sub)), drive("under_test")
    assert (first.answer("a").state["log"], second.answer("b").state["log"]) == (["a"], ["b"])
    assert len(set(keys)) == len(keys) == 2
