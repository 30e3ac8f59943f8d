"""Every way in which a graph can pause gets each answer to its own question."""

import asyncio
from collections import Counter

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Send, interrupt

from approvals.models import Approval
from tests.driving import Log, chain, fan
from workflows.models import Pause


def asks(*questions):
    return lambda state: {"log": [interrupt(question) for question in questions]}


@pytest.mark.parametrize("value", [False, 0, "", [], {}, None, 1.0, "007", {"a": [None]}])
def test_an_answer_arrives_intact(drive, value):
    run = drive(chain(("ask", asks("q")))).answer(value)
    assert run.status == "done"
    assert repr(run.state["log"]) == repr([value])


def test_async_nodes_pause_too(drive):
    async def ask(state):
        await asyncio.sleep(0)
        return {"log": [interrupt("q")]}

    assert drive(chain(ask)).answer("a").state == {"log": ["a"]}


@pytest.mark.parametrize(
    "graph",
    [
        chain(("one", asks("1")), ("two", asks("2"))),
        chain(("both", asks("1", "2"))),
        chain(("outer", chain(("inner", chain(("both", asks("1", "2"))))))),
        chain(("outer", chain(("both", asks("1", "2")), checkpointer=True))),
    ],
    ids=["two nodes", "one node", "nested subgraphs", "subgraph with its own memory"],
)
def test_questions_in_turn(drive, graph):
    run = drive(graph)
    assert run.asking == ["1"]
    assert run.answer("a").asking == ["2"]
    assert (run.answer("b").status, run.state["log"]) == ("done", ["a", "b"])
    assert [pause.status for pause in run.pauses.all()] == ["consumed", "consumed"]


def test_subgraphs_called_from_inside_a_node(drive):
    first, second = chain(("ask", asks("1"))), chain(("ask", asks("2")))

    def outer(state):
        return {"log": [*first.invoke({})["log"], interrupt("own"), *second.invoke({})["log"]]}

    run = drive(chain(outer))
    assert (run.item.node, run.item.pause.path) == ("ask", ["outer", "ask"])
    assert run.answer("a").answer("b").answer("c").state["log"] == ["a", "b", "c"]


def test_a_subgraph_may_leave_for_its_parent_after_an_answer(drive):
    def ask(state):
        return Command(graph=Command.PARENT, goto="after", update={"log": [interrupt("q")]})

    builder = StateGraph(Log).add_node("sub", chain(ask), destinations=("after",))
    builder.add_node("after", lambda state: {"log": ["after"]}).add_edge(START, "sub")
    run = drive(builder).answer("a")
    assert (run.status, run.state["log"]) == ("done", ["a", "after"])


def test_a_loop_asks_the_same_question_afresh(drive):
    builder = StateGraph(Log).add_node("ask", asks("again?")).add_edge(START, "ask")
    builder.add_conditional_edges("ask", lambda state: "ask" if state["log"][-1] else END)
    run = drive(builder).answer(True).answer(True).answer(False)
    assert (run.status, run.state["log"]) == ("done", [True, True, False])


@pytest.mark.parametrize("order", ["abc", "cab"])
def test_parallel_questions_in_any_order(drive, order):
    run = drive(fan(*((name, asks(name)) for name in "abc")))
    items = {item.pk for item in run.items}
    for name in order:
        assert run.status == "waiting"
        run.answer(name.upper(), to=name)
    assert (run.status, run.state["log"]) == ("done", ["A", "B", "C"])
    assert set(Approval.objects.values_list("pk", flat=True)) == items


def test_answers_that_are_ready_go_together(drive):
    calls = Counter()

    def ask(name):
        calls[name] += 1
        return {"log": [interrupt(name)]}

    builder = StateGraph(Log).add_node(ask)
    builder.add_conditional_edges(START, lambda state: [Send("ask", name) for name in "ab"])
    run = drive(builder).answer(1, to="a", work=False).answer(2, to="b")
    assert run.state["log"] == [1, 2]
    assert calls == {"a": 2, "b": 2}


def test_a_parallel_question_whose_payload_changes_is_asked_anew(drive):
    prices = iter([101, 103, 103])
    run = drive(fan(("a", asks("a")), ("b", lambda state: {"log": [interrupt(next(prices))]})))
    stale = run.items[run.asking.index(101)]
    assert run.answer("x", to="a").asking == [103]
    stale.refresh_from_db()
    assert stale.status == "superseded"
    assert run.answer("y").state["log"] == ["x", "y"]


def test_the_functional_api_remembers_its_tasks(drive):
    calls = []

    @task
    def draft(topic):
        calls.append(topic)
        return topic.upper()

    @task
    def sign(name):
        return interrupt(name)

    @entrypoint()
    def flow(topic: str):
        text = draft(topic).result()
        signatures = [sign(name) for name in "ab"]
        return [text, *(each.result() for each in signatures), interrupt("last")]

    run = drive(flow, "tea")
    assert (sorted(run.asking), run.items[0].node) == (["a", "b"], "flow")
    run.answer(2, to="b").answer(1).answer(3)
    assert (run.status, run.state, calls) == ("done", ["TEA", 1, 2, 3], ["tea"])


def tool_graph(ran, *names):
    @tool
    def pay() -> str:
        """Pay."""
        ran.append(("pay", interrupt("pay?")))
        return "paid"

    @tool
    def wipe() -> str:
        """Wipe."""
        ran.append(("wipe", interrupt("wipe?")))
        return "wiped"

    calls = [{"name": name, "args": {}, "id": name} for name in names]
    model = ("model", lambda state: {"messages": [AIMessage("", tool_calls=calls)]})
    return chain(model, ("tools", ToolNode([pay, wipe])), state=MessagesState)


def test_an_interrupt_inside_a_tool(drive):
    ran = []
    run = drive(tool_graph(ran, "pay"), {"messages": [{"role": "user", "content": "hi"}]})
    assert [message["type"] for message in run.item.pause.messages] == ["human", "ai"]
    assert (run.answer(True).status, ran) == ("done", [("pay", True)])


def test_tools_called_one_after_another_may_each_ask(drive):
    @tool
    def confirm(what: str) -> str:
        """Confirm."""
        return interrupt(what)

    run = drive(chain(("each", lambda state: {"log": [confirm.invoke(w) for w in "ab"]})))
    assert run.answer("1").answer("2").state["log"] == ["1", "2"]


def test_a_subgraph_without_checkpoints_runs(drive):
    sub = chain(("add", lambda state: {"log": [1]}), checkpointer=False)
    graph = chain(("as node", sub), ("called", lambda state: sub.invoke({})))
    assert drive(graph).state == {"log": [1, 1]}


def test_a_subgraph_without_checkpoints_cannot_lose_an_answer_in_silence(drive):
    run = drive(chain(("sub", chain(("ask", asks("q")), checkpointer=False)))).answer("a")
    assert run.status == "blocked"
    assert "checkpointer=False" in run.error
    assert run.pauses.get().status == Pause.Status.ANSWERED
