"""A resume value is read back into the action that gives it, and into no other."""

import pytest

from approvals.questions import NOTHING, Asked, read
from approvals.questions.read_back import answers_giving
from tests.approvals.questions import test_made_up_payloads as made_up
from tests.approvals.questions.test_kind_answers import ACCEPT, EDIT, EDITED, IGNORE, TABLE
from tests.driving import chain
from tests.kinds import PAYLOADS
from tests.pages import asking
from workflows.errors import Invalid
from workflows.lib.values import jsonable


def read_back(question, resume):
    return {action.name: value for action, value in answers_giving(question, resume)}


@pytest.mark.parametrize(("sample", "how", "resume"), TABLE)
def test_each_action_is_found_from_its_value(sample, how, resume):
    *_in_a_form, action, value = how
    assert read_back(read(Asked(PAYLOADS[sample])), resume)[action] == value


@pytest.mark.parametrize(
    ("sample", "resume"),
    [
        *(("order", each) for each in (True, "Approve", " approve", "", ["approve"])),
        *(("gate", each) for each in (1, 0, "true", {"approved": True}, None)),
        ("tool_call", {"action": "continue", "data": EDITED}),
        ("tool_call", {"action": "update", "data": EDITED, "also": 1}),
        ("elicitation", {"responses": {"party": {"action": "accept", "content": {"seats": "x"}}}}),
        ("tool_batch", [{"type": "approve"}]),
    ],
)
def test_a_value_that_no_action_gives_is_not_guessed_at(sample, resume):
    assert read_back(read(Asked(PAYLOADS[sample])), resume) == {}


def test_a_protocols_other_spellings_are_read_as_its_own():
    one, two = (read(Asked(PAYLOADS[each])) for each in ("agent_inbox", "agent_inbox/two"))
    assert read_back(one, [{"type": "accept", "args": None}]) == {"approve": NOTHING}
    assert read_back(two, [{"type": "accept"}, {"type": "ignore"}]) == {"submit": [ACCEPT, IGNORE]}
    with pytest.raises(Invalid, match="of type “edit”"):
        read_back(one, [{"type": "accept", "args": {"action": "pay", "args": EDITED}}])
    with pytest.raises(Invalid, match="one decision for each"):
        read_back(two, [ACCEPT])

    config = {"action_name": "pay", "allowed_decisions": ["edit", "reject"]}
    batch = read(
        Asked({"action_requests": [{"name": "pay", "args": EDITED}], "review_configs": [config]})
    )
    from_javascript = EDIT | {"editedAction": EDIT["edited_action"]}
    assert read_back(batch, {"decisions": [from_javascript]}) == {"submit": [EDIT]}
    for wrong in (EDIT | {"editedAction": {}}, {"type": "approve"}):
        with pytest.raises(Invalid):
            read_back(batch, {"decisions": [wrong]})


def test_a_text_is_found_inside_an_admins_answer():
    hold = {"name": "hold", "label": "Hold", "value": {"action": "hold", "note": "Held: $text."}}
    question = read(Asked("Go?", form={"was": "open", "answers": [hold]}), "form")
    assert read_back(question, {"action": "hold", "note": "Held: late."}) == {"hold": "late"}
    assert read_back(question, {"action": "go", "note": "Held: late."}) == {}


ANSWERS = {"Stairs?": "none", "Pets?": "A cat"}


@pytest.mark.parametrize(
    ("graph", "value"),
    [
        (chain(made_up.as_a_list_under_a_key), ANSWERS),
        (chain(made_up.as_entries), ANSWERS),
        (chain(made_up.as_a_text), ANSWERS),
        (asking({"steps": made_up.STEPS}), [2, 3]),
        (chain(made_up.for_a_model), [1, 3]),
    ],
)
def test_a_form_is_found_in_the_shape_that_the_code_reads(drive, graph, value):
    question = drive(graph).item.question
    resume = jsonable(question.resume_value("answer", value))
    assert read_back(question, resume) == {"answer": value}
