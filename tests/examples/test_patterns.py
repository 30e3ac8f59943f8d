"""Every branch of the pattern examples, through the worker and `decide`."""

import logging
from importlib import import_module
from itertools import permutations

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from hitl_site.examples import EXAMPLES
from hitl_site.examples.samples import SAMPLES
from workflows.errors import Invalid
from workflows.graphs import registry

KINDS = {
    "feedback": "open",
    "plan_approval": "choice",
    "two_questions": "choice",
    "gate": "gate",
    "review_draft": "review",
    "dangerous_tool": "gate",
    "validate_answer": "validation",
    "subgraph_approval": "gate",
    "parallel_signoffs": "gate",
    "debug_pause": "debug",
    "typed_form": "schema",
    "notify_once": "ask",
}
SHIPMENT = {
    "ship_on": "2027-03-01",
    "address": {"street": "1 Dock Road", "city": "Leeds"},
    "parcels": [{"contents": "Legs", "weight": "0.1"}, {"contents": "Top", "weight": "30"}],
}


def result(run):
    assert run.status == "done", run
    return run.state["result"]


@pytest.mark.parametrize(("name", "kind"), KINDS.items())
def test_the_sample_run_asks_its_kind_of_question(drive, name, kind):
    assert name in EXAMPLES
    (sample,) = SAMPLES[name].values()
    assert {item.kind for item in drive(name, sample).items} == {kind}


@pytest.mark.parametrize("name", KINDS)
def test_the_start_form_has_only_fields_with_defaults(name):
    fields = registry.get(name).input_schema["properties"]
    assert fields
    assert "result" not in fields
    assert all("default" in field for field in fields.values())


@pytest.mark.parametrize(
    ("answer", "said"), [(("reply", "Fine"), "Fine"), (("yes",), "yes"), (("no",), "no")]
)
def test_feedback_is_recorded(drive, answer, said):
    run = drive("feedback", {"idea": "Tea"}).decide(*answer)
    assert result(run) == f"Feedback on “Tea”: {said}"


def test_feedback_redrafts_the_plan_and_asks_again(drive):
    run = drive("plan_approval", {"task": "Move"}).decide("revise", "Warn support").decide("revise")
    plan = ["Take a backup", "As the reviewer asked: Warn support", "Move", "Check the outcome"]
    assert run.asking[0]["plan"] == plan
    assert "result" not in run.state
    assert result(run.decide("approve")) == "Carried out in 4 steps: Move"


def test_a_rejected_plan_never_executes(drive):
    run = drive("plan_approval").decide("revise", "yes, approved").decide("reject")
    assert result(run) == "The plan was rejected, and nothing was done."
    assert "execute_plan" not in {step.node for step in run.steps.all()}


def test_the_second_question_follows_from_the_first(drive):
    run = drive("two_questions").decide("case study")
    assert (run.item.kind, run.item.title) == ("text", "What must the case study cover?")
    assert result(run.decide("reply", "Costs")) == "Brief for the case study: Costs"


@pytest.mark.parametrize(
    ("name", "action", "outcome"),
    [
        ("gate", "approve", "Done: Deploy release 4.2"),
        ("gate", "reject", "Not done: Deploy release 4.2"),
        ("dangerous_tool", "approve", "Deleted the records in abandoned_baskets"),
        ("dangerous_tool", "reject", "The reviewer refused"),
        ("subgraph_approval", "approve", "Bought 3 × Laptop for the design team for 4,350.00 EUR."),
        ("subgraph_approval", "reject", "The spending was refused"),
    ],
)
def test_a_gate_goes_the_way_it_is_told(drive, name, action, outcome):
    assert result(drive(name).decide(action)).startswith(outcome)


@pytest.mark.parametrize(
    ("name", "input", "outcome"),
    [
        ("gate", {"action": "Go", "risk_level": "low"}, "Not done"),
        ("dangerous_tool", {"table": "t", "older_than_days": 1}, "The reviewer refused"),
        ("subgraph_approval", {"item": "Pen", "quantity": 1, "unit_price": 1}, "The spending was"),
        ("parallel_signoffs", {"contract": "Lease"}, "Not signed"),
    ],
)
def test_under_plain_langgraph_a_gate_does_not_take_text_for_a_yes(name, input, outcome):
    graph = import_module(f"hitl_site.examples.{name}").builder.compile(InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    asked = graph.invoke(input, config)["__interrupt__"]
    state = graph.invoke(Command(resume={each.id: "no" for each in asked}), config)
    assert state["result"].startswith(outcome)


def test_a_draft_is_passed_or_rewritten(drive):
    passed = drive("review_draft", {"day": "Monday"}).decide("approve")
    assert "**Monday**" in result(passed)
    assert (result(passed), passed.state["edited"]) == (passed.state["draft"], False)
    edited = drive("review_draft").decide("edit", "周日停机维护。")
    assert (result(edited), edited.state["edited"]) == ("周日停机维护。", True)


def test_an_answer_is_confirmed_or_corrected(drive):
    confirmed = drive("validate_answer").decide("approve")
    assert "30 days" in result(confirmed)
    assert confirmed.state["corrected"] is False
    run = drive("validate_answer", {"query": "Do you sell tea?"})
    assert run.asking[0]["agent_output"] == "Our help pages do not cover this."
    assert (result(run.decide("edit", "No.")), run.state["corrected"]) == ("No.", True)


@pytest.mark.parametrize("order", list(permutations(["legal", "finance", "security"]))[::2])
@pytest.mark.parametrize(
    ("finance", "outcome"),
    [("approve", "Signed: Lease"), ("reject", "Not signed. Refused by: finance.")],
)
def test_signoffs_come_in_any_order(drive, order, finance, outcome):
    run = drive("parallel_signoffs", {"contract": "Lease"})
    asked = {item.node: item.pause.payload for item in run.items}
    for team in order:
        assert run.status == "waiting"
        run.decide(finance if team == "finance" else "approve", to=asked[team])
    assert result(run) == outcome


def test_the_debug_pause_shows_the_state_and_can_change_it(drive):
    run = drive("debug_pause")
    assert run.asking[0]["current_state"]["keywords"] == ["oak", "desk"]
    assert result(run.decide("continue")) == "Found: oak desk, standing desk, desk lamp"
    changed = drive("debug_pause").decide("edit", {"keywords": ["oak"], "limit": 5})
    assert result(changed) == "Found: oak desk, oak shelf"


def test_the_typed_form_refuses_bad_answers_and_then_takes_a_good_one(drive):
    run = drive("typed_form")
    with pytest.raises(Invalid):
        run.answer({**SHIPMENT, "parcels": []})
    run.answer({**SHIPMENT, "parcels": [{"contents": "Desk", "weight": 31}]})
    assert "must go by freight" in run.item.error
    assert result(run.answer(SHIPMENT)) == "30.1 kg to Leeds on 2027-03-01 (standard)."


@pytest.fixture
def effects(caplog):
    name = "hitl_site.examples.notify_once"
    caplog.set_level(logging.INFO, name)
    return lambda: [each.message.split()[0] for each in caplog.records if each.name == name]


@pytest.mark.parametrize(
    ("answer", "outcome", "done"),
    [
        (("approve",), "Refunded 349.90 GBP on ORD-007.", ["Told", "Paid"]),
        (("edit", {"amount": "69.98"}), "Refunded 69.98 GBP on ORD-007.", ["Told", "Paid"]),
        (("edit", {"amount": 70}), "Refunded 70 GBP on ORD-007.", ["Told", "Paid"]),
        (("reject", "No photo"), "The refund of ORD-007 was refused.", ["Told"]),
    ],
)
def test_the_customer_is_notified_once_across_the_resume(drive, effects, answer, outcome, done):
    run = drive("notify_once")
    assert effects() == ["Told"]
    assert result(run.decide(*answer)) == outcome
    assert effects() == done


def test_an_amount_out_of_range_is_asked_about_again(drive, effects):
    run = drive("notify_once")
    for amount in ("350", "0"):
        run.decide("edit", {"amount": amount})
        assert "at most 349.90" in run.asking[0]["description"]
    assert effects() == ["Told"]
    assert result(run.decide("edit", {"amount": "10"})) == "Refunded 10 GBP on ORD-007."
    assert effects() == ["Told", "Paid"]
