"""The shapes that authors invent, answered through the page on real runs."""

from dataclasses import dataclass
from decimal import Decimal

import pytest
from langchain_core.messages import HumanMessage
from langgraph.types import interrupt

from approvals.questions import Asked, read
from tests.driving import chain
from tests.html_forms import find_form
from tests.pages import asking, press, signed_in, words

VANS = [{"plate": "AB1", "rate": Decimal("2.50")}, {"plate": "CD2", "rate": Decimal(4)}]
LABELLED = [{"label": "Morning", "value": "am"}, {"label": "Evening", "value": "pm"}]
QUESTIONS = [{"question": "Stairs?", "choices": ["some", "none"]}, {"question": "Pets?"}]
STEPS = [
    {"description": "Pack", "status": "enabled"},
    {"description": "Insure", "status": "disabled"},
    {"description": "Ship", "status": "enabled"},
]


@pytest.fixture
def answer(drive, reviewer):
    """Presses a button on the item of a new run, and returns what its node logged."""

    def answer(graph, button, changes=None):
        run, client = drive(graph), signed_in(reviewer)
        press(client, client.get(f"/inbox/{run.item.pk}"), button, changes)
        assert run.work().status == "done", run
        return run.state["log"][0]

    return answer


@pytest.mark.parametrize(
    ("payload", "button", "received"),
    [
        ({"question": "When?", "choices": ["am", "pm"]}, "Pm", "pm"),
        ({"message": "Publish?", "actions": ["approve", "reject"]}, "Reject", "reject"),
        ({"allowed_decisions": ["accept", "ignore"]}, "Ignore", "ignore"),
        ({"options": [1, 2.5, True]}, "2.5", 2.5),
        ({"options": {"am": "Before noon", "pm": "After noon"}}, "Am", "am"),
        ({"options": LABELLED}, "Evening", "pm"),
        ({"actions": [{"id": "go", "label": "Ship it", "description": "Now"}]}, "Ship it", "go"),
        ({"choices": VANS}, "plate: CD2 · rate: 4", {"plate": "CD2", "rate": "4"}),
        ({"choices": ["one\ntwo", "three"]}, "one two", "one\ntwo"),
    ],
    ids=str,
)
def test_an_option_is_a_button(answer, payload, button, received):
    assert answer(asking(payload), button) == received


def whole(state):
    return {"log": [str(interrupt({"options": VANS})["rate"] * 2)]}


@dataclass
class Flight:
    airline: str
    price: int
    stops: int


def a_dataclass_by_its_keys(state):
    return {"log": [interrupt({"options": [Flight("KLM", 9, 0), Flight("SAS", 8, 1)]})["price"]]}


def by_its_plate(state):
    return {"log": [interrupt({"options": VANS}) == "AB1"]}


def under_a_key(state):
    return {"log": [interrupt({"choices": ["am", "pm"]})["slot"]]}


def plain_words_under_a_key(state):
    said = interrupt({"options": ["approve", "reject"]})
    return {"log": [[said["action"] == "approve", said.get("comment")]]}


@pytest.mark.parametrize(
    ("node", "button", "changes", "logged"),
    [
        (whole, "plate: AB1 · rate: 2.50", None, "5.00"),
        (a_dataclass_by_its_keys, "SAS", None, 8),
        (by_its_plate, "plate: AB1 · rate: 2.50", None, True),
        (under_a_key, "Pm", None, "pm"),
        (plain_words_under_a_key, "Approve", None, [True, None]),
        (plain_words_under_a_key, "Reject", {"value": "Late"}, [False, "Late"]),
    ],
)
def test_an_option_is_sent_in_the_shape_that_the_code_reads(answer, node, button, changes, logged):
    assert answer(chain(node), button, changes) == logged


def test_the_codes_literals_replace_options_that_it_could_never_match(answer):
    def node(state):
        return {"log": [interrupt({"options": ["Yes, ship it", "No, wait"]}) == "yes"]}

    assert answer(chain(node), "Yes") is True


def test_actions_with_arguments_are_what_the_agent_means_to_do_and_no_buttons():
    assert read(Asked({"actions": [{"name": "pay", "args": {"amount": 5}}]})).kind == "open"


def as_an_object(state):
    return {"log": [interrupt({"questions": QUESTIONS})]}


def as_a_list(state):
    return {"log": [[each.upper() for each in interrupt({"questions": QUESTIONS})]]}


def as_a_list_under_a_key(state):
    return {"log": [interrupt({"questions": QUESTIONS}).get("answers", [])]}


def as_entries(state):
    said = interrupt({"questions": QUESTIONS})
    return {"log": [[said["answers"][0]["answer"], said["answers"][-1]]]}


def as_a_text(state):
    return {"log": [interrupt(QUESTIONS).strip()]}


@pytest.mark.parametrize(
    ("node", "logged"),
    [
        (as_an_object, {"Stairs?": "none", "Pets?": "A cat"}),
        (as_a_list, ["NONE", "A CAT"]),
        (as_a_list_under_a_key, ["none", "A cat"]),
        (as_entries, ["none", {"id": "Pets?", "question": "Pets?", "answer": "A cat"}]),
        (as_a_text, "Stairs? none\nPets? A cat"),
    ],
)
def test_several_questions_are_one_form(drive, reviewer, node, logged):
    run, client = drive(chain(node)), signed_in(reviewer)
    page = client.get(f"/inbox/{run.item.pk}")
    assert run.item.title == "2 questions"
    assert "This field is required." in words(press(client, page, "Send"))
    controls = find_form(page, button="Send").controls
    stairs, pets = dict.fromkeys(c.name for c in controls if (c.name or "").startswith("value."))
    press(client, page, "Send", {stairs: "none", pets: "A cat"})
    assert run.work().state["log"] == [logged]


def test_a_question_with_an_id_is_answered_under_it(answer):
    pets = {"id": "pets", "question": "Pets?", "options": LABELLED, "multiple": True}
    assert answer(asking({"questions": [pets]}), "Send", {"value.pets": ["pm"]}) == {"pets": ["pm"]}


def for_a_model(state):
    return {"log": [HumanMessage(content=interrupt({"steps": STEPS})).content]}


def test_steps_are_ticked_and_only_those_are_sent(answer):
    plan = asking({"steps": STEPS})
    assert answer(plan, "Send") == [STEPS[0], STEPS[2]]
    insure = {"description": "Insure", "status": "enabled"}
    assert answer(plan, "Send", {"value": ["3", "2"]}) == [insure, STEPS[2]]
    assert answer(plan, "Send", {"value": None}) == []
    assert answer(chain(for_a_model), "Send", {"value": ["1"]}) == "Take only these steps:\n- Pack"


def test_steps_that_the_code_only_approves_or_rejects_are_not_ticked(answer):
    def node(state):
        return {"log": [interrupt({"steps": STEPS}) == "approve"]}

    assert answer(chain(node), "Approve") is True


def test_the_first_line_of_markdown_is_the_title(drive, reviewer):
    run = drive(asking("## Stock **count**\n\nAisle **7** is short.\n\n- recount"))
    assert (run.item.title, run.item.summary) == ("Stock count", "Aisle 7 is short. - recount")
    page = signed_in(reviewer).get(f"/inbox/{run.item.pk}").content.decode()
    assert "<p>Aisle <strong>7</strong> is short.</p>" in page
    assert "## Stock" not in page


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("=====\nRefund\n=====\nFor order 7", "Refund"),
        ("Is 2**10 less than 3**7?", "Is 2**10 less than 3**7?"),
        ("#1 of 3?", "#1 of 3?"),
        ('{\n "a": 1\n}', '{ "a": 1 }'),
    ],
)
def test_a_title_loses_only_decoration(text, title):
    assert read(Asked(text)).title == title
