import pytest
from langgraph.types import interrupt

from tests.driving import chain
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
