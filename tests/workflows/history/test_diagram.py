from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

from tests.driving import Log, chain
from workflows.history.diagram import picture_of
from workflows.models import Checkpoint, Run


def look(run):
    return picture_of(Run.objects.get(pk=run.id))


def taken(picture):
    return {
        f"{edge['from']}>{edge['to']}".replace("__", "")
        for edge in picture["edges"]
        if edge["taken"]
    }


def statuses(picture):
    return {node["key"]: node["status"] for node in picture["nodes"] if node["status"]}


def ask(state):
    return {"log": [interrupt("q")]}


def test_the_picture_marks_the_branch_that_was_taken(drive):
    run = drive("order_risk", {"order_id": "A", "amount": 50000})
    assert statuses(look(run)) == {"assess_risk": "done", "human_review": "waiting"}
    assert taken(look(run)) == {"start>assess_risk", "assess_risk>human_review"}
    assert taken(look(run.decide("approve"))) == {
        "start>assess_risk",
        "assess_risk>human_review",
        "human_review>execute_order",
        "execute_order>end",
    }
    assert len(look(run)["edges"]) == 8


def test_loops_are_counted_and_subgraphs_are_drawn_inside(drive):
    inner = chain(ask, ("divide", lambda state: {"log": [1 / state["log"][-1]]}))
    builder = StateGraph(Log).add_node("sub", inner).add_edge(START, "sub")
    builder.add_conditional_edges("sub", lambda state: "sub", ["sub", END])
    picture = look(drive(builder).answer(1).answer(1).answer(0))
    (sub,) = picture["nodes"]
    assert (sub["status"], sub["runs"], taken(picture)) == ("failed", 2, {"start>sub", "sub>sub"})
    assert statuses(sub["inside"]) == {"sub|ask": "done", "sub|divide": "failed"}


def test_an_edge_that_the_graph_did_not_declare_is_added(drive):
    builder = StateGraph(Log).add_node("a", lambda state: Command(goto="b")).add_node("b", ask)
    assert taken(look(drive(builder.add_edge(START, "a")))) == {"start>a", "a>b"}


def test_a_breakpoint_shows_where_the_run_waits(drive):
    picture = look(drive(chain(("a", lambda state: None), ask, interrupt_before=["ask"])))
    assert statuses(picture) == {"a": "done", "ask": "waiting"}


def test_the_picture_outlives_the_code_and_the_checkpoints(drive, settings):
    run = drive("order_risk", {"order_id": "A", "amount": 5})
    before, said = look(run), StringIO()
    call_command("prune", "--older-than=0", "--dry-run", stdout=said)
    assert Checkpoint.objects.exists()
    call_command("prune", "--older-than=0", stdout=said)
    assert said.getvalue() == "Would prune 1 run.\nPruned 1 run.\n"
    assert not Checkpoint.objects.exists()
    settings.HITL_GRAPHS = {}
    assert look(run) == before


@pytest.mark.parametrize("days", ["-1", "nan", "1e99"])
def test_prune_refuses_a_senseless_age(days):
    with pytest.raises(CommandError, match="--older-than"):
        call_command("prune", f"--older-than={days}")
