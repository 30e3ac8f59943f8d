"""Code that changes under a waiting run."""

import itertools
import runpy
from textwrap import dedent

import pytest

from workflows.errors import Conflict

HEADER = """
from langgraph.types import interrupt
from approvals.ask import ask
from tests.driving import chain

def before(state):
    return {"log": ["before"]}

def pay(state):
    return {"log": ["paid"]}
"""
ASKS = """
def review(state):
    return {"log": [interrupt("Pay?")]}

graph = chain(before, review, pay)
"""
NESTED = ASKS + "graph = chain(('sub', chain(before, review)), pay)\n"
LIMITED = """
LIMIT = 100

def over(amount):
    return amount > LIMIT

def review(state):
    return {"log": [interrupt("Pay?") if over(500) else "unreviewed"]}

graph = chain(review, pay)
"""
TWO = """
def review(state):
    first = {}
    second = {}
    return {{"log": [first, second]}}

graph = chain(review)
"""


@pytest.fixture
def deploy(tmp_path, serve_graphs):
    numbers = itertools.count()

    def load(source):
        file = tmp_path / f"release{next(numbers)}.py"
        file.write_text(HEADER + dedent(source))
        graph = runpy.run_path(str(file))["graph"]
        serve_graphs(under_test=graph)
        return graph

    return load


@pytest.mark.parametrize("source", [ASKS, NESTED], ids=["top", "subgraph"])
def test_a_renamed_node_blocks_until_it_is_back(drive, deploy, source):
    run = drive(deploy(source))
    deploy(source.replace("review", "check"))
    assert run.answer("yes").status == "blocked"
    assert "review”, which is no longer in the graph" in run.error
    assert run.retry().status == "blocked"
    deploy(source)
    assert (run.retry().status, run.state["log"]) == ("done", ["before", "yes", "paid"])


@pytest.mark.parametrize("source", [ASKS, NESTED], ids=["top", "subgraph"])
def test_ask_again_is_refused_while_the_node_is_gone_and_keeps_the_answer(drive, deploy, source):
    run = drive(deploy(source))
    deploy(source.replace("review", "check"))
    run.answer("yes")
    with pytest.raises(Conflict, match="review” is no longer in the graph"):
        run.ask_again()
    assert (run.status, run.approvals.get().status) == ("blocked", "decided")
    deploy(source)
    assert run.retry().state["log"] == ["before", "yes", "paid"]


def test_a_failed_run_does_not_go_back_to_a_node_that_is_gone(drive, deploy):
    source = ASKS.replace("review, pay", "review, ('pay', lambda state: 1 / 0)")
    run = drive(deploy(source)).answer("yes")
    deploy(ASKS.replace("review", "check"))
    with pytest.raises(Conflict, match="“review” is no longer in the graph"):
        run.ask_again()
    assert run.retry().state["log"] == ["before", "yes", "paid"]


def test_a_removed_workflow_blocks_until_it_is_back(drive, deploy, settings):
    run = drive(deploy(ASKS))
    settings.HITL_GRAPHS = {}
    assert run.answer("yes").status == "blocked"
    with pytest.raises(Conflict, match="is not served"):
        run.ask_again()
    deploy(ASKS)
    assert run.retry().status == "done"


def test_a_failed_run_whose_next_node_is_gone_does_not_look_finished(drive, deploy):
    run = drive(deploy("graph = chain(before, ('bad', lambda state: 1 / 0), pay)"))
    deploy("graph = chain(before, pay)")
    assert run.retry().status == "blocked"


def test_other_nodes_comments_and_formatting_disturb_nothing(drive, deploy):
    run = drive(deploy(ASKS))
    deploy("""
        def pay(state):
            return {"log": ["paid anew"]}

        def review(state):
            '''Asks.'''
            # A comment.
            return {'log': [
                interrupt('Pay?'),
            ]}

        graph = chain(before, review, pay)
    """)
    assert run.answer("yes").state["log"] == ["before", "yes", "paid anew"]


def test_retry_delivers_the_answer_if_the_changed_node_asks_the_same(drive, deploy):
    run = drive(deploy(ASKS))
    deploy(ASKS.replace('"Pay?")]', '"Pay?"), "new"]'))
    assert run.answer("yes").status == "blocked"
    assert "The code of “review” changed" in run.error
    assert run.retry().state["log"] == ["before", "yes", "new", "paid"]


@pytest.mark.parametrize("remedy", ["retry", "ask_again"])
def test_a_reworded_question_is_asked_again(drive, deploy, remedy):
    run = drive(deploy(ASKS))
    deploy(ASKS.replace("Pay?", "Pay double?"))
    assert getattr(run.answer("yes"), remedy)().asking == ["Pay double?"]
    assert run.answer("no").state["log"] == ["before", "no", "paid"]
    assert [item.status for item in run.approvals.all()] == ["superseded", "decided"]


@pytest.mark.parametrize("change", [("LIMIT = 100", "LIMIT = 1000"), ("> LIMIT", "> LIMIT * 9")])
def test_a_raised_threshold_never_passes_a_refused_order(drive, deploy, change):
    run = drive(deploy(LIMITED))
    deploy(LIMITED.replace(*change))
    assert (run.answer("no").status, run.steps.count()) == ("blocked", 1)
    assert run.retry().status == "blocked"
    assert "without taking the answer" in run.error
    assert not run.steps.filter(path=["pay"]).exists()


PHRASINGS = {
    "interrupt": ("interrupt({!r})", lambda run, yes: run.answer(yes)),
    "ask": (
        "ask({!r}, {{}}).approved",
        lambda run, yes: run.decide("approve" if yes else "reject"),
    ),
}


@pytest.mark.parametrize("phrasing", PHRASINGS)
@pytest.mark.parametrize("remedy", ["retry", "ask_again"])
def test_swapped_questions_never_take_each_others_answers(drive, deploy, phrasing, remedy):
    call, say = PHRASINGS[phrasing]
    run = say(drive(deploy(TWO.format(call.format("Email?"), call.format("Pay?")))), True)
    deploy(TWO.format(call.format("Pay?"), call.format("Email?")))
    getattr(say(run, False), remedy)()
    assert run.item.title == "Pay?"
    assert say(run, False).item.title == "Email?"
    assert say(run, True).state["log"] == [False, True]


@pytest.mark.parametrize("phrasing", PHRASINGS)
def test_unchanged_questions_keep_their_answers_through_a_retry(drive, deploy, phrasing):
    call, say = PHRASINGS[phrasing]
    source = TWO.format(call.format("Email?"), call.format("Pay?"))
    run = say(drive(deploy(source)), True)
    deploy(source.replace("first, second]", "first, second, 'new']"))
    assert say(run, False).status == "blocked"
    assert (run.retry().status, run.state["log"]) == ("done", [True, False, "new"])
    assert run.approvals.count() == 2


@pytest.mark.parametrize("nested", [False, True])
def test_a_question_that_vanishes_stops_the_run_before_its_next_step(
    drive, deploy, monkeypatch, nested
):
    source = LIMITED.replace("over(500)", "os.environ['REVIEW'] == 'on'") + "import os\n"
    monkeypatch.setenv("REVIEW", "on")
    run = drive(deploy(source + "graph = chain(('sub', graph))" * nested))
    monkeypatch.setenv("REVIEW", "off")
    assert run.answer("no").status == "blocked"
    assert "pay" not in [step.node for step in run.steps.all()]
    monkeypatch.setenv("REVIEW", "on")
    assert run.retry().state["log"] == ["no", "paid"]
