import pytest
from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

from tests.driving import Log, chain, fan
from workflows.models import Run


def step(name):
    return name, lambda state: {"log": [name]}


STEPS = [step("a"), step("b"), step("c")]


@pytest.mark.parametrize(
    ("options", "stops"),
    [
        ({"interrupt_before": ["a"]}, [("Paused before a", [])]),
        ({"interrupt_after": ["a"]}, [("Paused after a", ["a"])]),
        ({"interrupt_after": ["c"]}, [("Paused after c", ["a", "b", "c"])]),
        ({"interrupt_after": ["a"], "interrupt_before": ["b"]}, [("Paused before b", ["a"])]),
        (
            {"interrupt_before": "*"},
            [("Paused before a", []), ("Paused before b", ["a"]), ("Paused before c", ["a", "b"])],
        ),
    ],
    ids=str,
)
def test_a_breakpoint_waits_for_continue(drive, options, stops):
    run = drive(chain(*STEPS, **options))
    for title, log in stops:
        assert (run.item.kind, run.item.title) == ("breakpoint", title)
        assert run.state.get("log", []) == log
        run.decide("continue")
    assert (run.status, run.state["log"]) == ("done", ["a", "b", "c"])


def test_reject_cancels_the_run(drive):
    run = drive(chain(*STEPS, interrupt_before=["b"])).decide("reject", "Not today.")
    assert (run.status, run.error, run.state["log"]) == ("cancelled", "Not today.", ["a"])
    assert run.approvals.get().status == "decided"


@pytest.mark.parametrize("item_was_opened", [True, False])
def test_recovery_never_crosses_a_breakpoint(drive, item_was_opened):
    run = drive(chain(*STEPS, interrupt_before=["b"]))
    if not item_was_opened:
        run.pauses.all().delete()
    Run.objects.update(status="queued", needs_probe=True)
    assert (run.work().status, run.state["log"], run.approvals.count()) == ("waiting", ["a"], 1)
    assert run.decide("continue").status == "done"


def test_a_breakpoint_before_a_node_that_asks(drive):
    graph = chain(("ask", lambda state: {"log": [interrupt("q")]}), interrupt_before=["ask"])
    run = drive(graph).decide("continue")
    Run.objects.update(status="queued", needs_probe=True)
    assert run.work().asking == ["q"]
    assert run.answer("a").state["log"] == ["a"]


def test_after_a_failure_retry_passes_and_ask_again_stops(drive):
    run = drive(chain(("bad", lambda state: 1 / 0), interrupt_before=["bad"])).decide("continue")
    assert run.retry().status == "failed"
    assert run.ask_again().item.kind == "breakpoint"


def recover():
    Run.objects.update(status="queued", needs_probe=True)


def called(inner):
    return "sub", lambda state: inner.invoke({})


@pytest.mark.parametrize("wrap", [lambda inner: ("sub", inner), called], ids=["node", "called"])
@pytest.mark.parametrize("stop", [{"interrupt_before": ["b"]}, {"interrupt_after": ["a"]}], ids=str)
@pytest.mark.parametrize("item_was_opened", [True, False])
def test_recovery_never_crosses_a_breakpoint_in_a_subgraph(drive, wrap, stop, item_was_opened):
    ran = []
    inner = chain(*((name, lambda state, name=name: ran.append(name)) for name in "abc"), **stop)
    run = drive(chain(("outer", chain(wrap(inner)))))
    if not item_was_opened:
        run.pauses.all().delete()
    recover()
    assert (run.work().status, ran, run.approvals.count()) == ("waiting", ["a"], 1)
    assert (run.decide("continue").status, ran) == ("done", ["a", "b", "c"])


def test_an_answer_to_one_branch_does_not_pass_anothers_breakpoint(drive):
    inner = chain(*STEPS, interrupt_before=["b"])
    run = drive(fan(("sub", inner), ("ask", lambda state: {"log": [interrupt("q")]})))
    assert run.answer("x", to="q").item.title == "Paused before b"
    assert sorted(run.decide("continue").state["log"]) == ["a", "b", "c", "x"]


def test_two_copies_of_a_subgraph_each_wait_for_their_own_pass(drive):
    inner = chain(*STEPS, interrupt_before=["b"])
    run = drive(fan(("one", inner), ("two", inner)))
    assert len(run.items) == 2
    assert run.decide("continue", to=run.asking[0]).status == "waiting"
    assert len(run.decide("continue").state["log"]) == 6


def test_a_breakpoint_in_a_loop_stops_each_time(drive):
    builder = StateGraph(Log).add_node(*step("a")).add_edge(START, "a")
    builder.add_conditional_edges("a", lambda state: "a" if len(state["log"]) < 3 else END)
    run = drive(chain(("sub", builder.compile(interrupt_before=["a"]))))
    assert [run.decide("continue").status for _ in range(3)] == ["waiting", "waiting", "done"]


def test_a_breakpoint_that_could_never_be_passed_blocks_the_run(drive):
    run = drive(chain(("sub", chain(*STEPS, interrupt_before=["b"], checkpointer=False))))
    assert (run.status, "checkpointer=False" in run.error) == ("blocked", True)
