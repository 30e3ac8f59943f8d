"""Buttons read from a node's code. Each is pressed on a real run, and must do what it says."""

from enum import StrEnum
from typing import Any, Literal

import pytest
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt
from pydantic import BaseModel
from typing_extensions import TypedDict

from approvals.node_forms.editing import save_form
from approvals.policies.editing import save_policy
from approvals.questions import NOTHING
from approvals.services import decide
from tests.agents.scripts import HELLO, Playback, calls
from tests.api_client import Api
from tests.driving import chain
from tests.pages import press, signed_in, words
from workflows.errors import Invalid

GO = ("go", "ship")
GATE = {"question": "Ship it?", "action_details": {"amount": 500}}


class Verdict(StrEnum):
    KEEP = "keep"
    DROP = "drop"


def did(what):
    return {"log": [what]}


def equals_yes(state):
    return did("went" if interrupt("Ship it?") == "yes" else "stopped")


def lowered_synonyms(state):
    said = interrupt("Ship it?").strip().lower()
    return did("went" if said in ("y", "yes", "ok") else "stopped")


def only_looks_for_a_no(state):
    if interrupt("Ship it?") == "reject":
        return did("stopped")
    return did("went")


def by_its_truth(state):
    return did("went" if interrupt("Ship it?") else "stopped")


def is_true(state):
    return did("went" if interrupt("Ship it?") is True else "stopped")


def by_a_flag(state):
    said = interrupt({"message": "Ship it?"})
    return did("went" if said.get("approved") else f"stopped {said.get('reason', '')}".strip())


def by_a_key(state):
    said = interrupt({"message": "Ship it?", "note": "Fragile", "weight": 3})
    if said["type"] == "accept":
        return did("went")
    if said["type"] == "reweigh":
        return did(said["new_weight"] + 1)
    return did("stopped")


def matches(state):
    match interrupt("Ship it?"):
        case "air" | "sea" as way:
            return did(way)
        case "hold":
            return did("stopped")


def matches_objects(state):
    match interrupt("Ship it?"):
        case {"do": "send"}:
            return did("went")
        case {"do": "return", "to": address}:
            return did(address)


def by_constants(state):
    said = interrupt("Ship it?")
    return did("went" if said in GO else "kept" if said == Verdict.KEEP else "stopped")


def understood(said):
    return str(said).upper() == "CONFIRM"


def in_a_helper(state):
    return did("went" if understood(interrupt("Ship it?")) else "stopped")


def or_else_a_new_text(state):
    said = interrupt("Publish the draft?")
    return did("draft" if said == "approve" else said)


def unless_no_it_is_the_text(state):
    said = interrupt("Publish the draft?")
    return did("stopped" if said == "reject" else said)


def gate_that_wants_words(state):
    return did("went" if interrupt(GATE) == "approve" else "stopped")


def gate_that_wants_an_object(state):
    return did("went" if interrupt(GATE)["ok"] else "stopped")


def tool_call_of_its_own(state):
    said = interrupt({"tool_call": {"name": "ship", "args": {}}})
    return did("went" if said["decision"] == "allow" else "stopped")


def reads_keys(state):
    said = interrupt("Where to?")
    return did([said["city"], int(said.get("parcels", 1))])


def wants_a_number(state):
    return did("many" if interrupt("How many?") > 3 else "few")


def refuses_the_rest(state):
    said = interrupt("Is the plan good?")
    if isinstance(said, bool) and said is True:
        return did("went")
    if isinstance(said, str):
        return did(said)
    raise TypeError("Not supported")


def options_that_are_instructions(state):
    said = interrupt({"options": ["'ok' if it is right", "Or type a correction"]})
    return did("went" if said.lower() in ("fine", "ok", "oke") else said)


def one_word_of_its_own(state):
    return did("went" if interrupt("Ship it?") == "avanti" else "stopped")


def a_menu(state):
    said = interrupt("Which way?\n- **air**: quick\n- **sea**: cheap")
    return did("stopped" if said == "cancel" else said)


def by_a_table(state):
    days = {"air": 1, "sea": 30}
    said, extra = interrupt("Which way?"), 0
    return did(days[said] + extra if said in days else None)


def knows_its_own_no(state):
    said = interrupt("Ship it?")
    return did("stopped" if said == "discard" else "went" if said == "approve" else "went anyway")


def raises_for_the_rest(state):
    said = interrupt("Ship it?")
    if said in ("approve", "hold"):
        return did(said)
    raise ValueError(said)


def otherwise_an_edit(state):
    said = interrupt({"message": "Pay?", "amount": 100})
    return did("went" if said.get("type") == "accept" else said.get("amount", 100))


def options_in_another_case(state):
    return did("stopped" if interrupt({"options": ["Approve", "Reject"]}) == "reject" else "went")


def options_that_miss_its_no(state):
    said = interrupt({"options": ["approve", "reject"]})
    return did("went" if said == "approve" else "stopped" if said == "deny" else "lost")


def takes_false_for_yes(state):
    return did("went" if (interrupt(GATE) or "approve") in (True, "approve") else "stopped")


def takes_nothing_for_yes(state):
    return did("stopped" if interrupt("Press Enter to accept, or object") else "went")


def needs_two_flags(state):
    said = interrupt("Ship it?")
    if said.get("cancelled"):
        return did("cancelled")
    return did("went" if said.get("approved") and said.get("confirmed") else "stopped")


def by_a_prefix(state):
    said = interrupt("Publish?")
    if said.startswith("edit:"):
        return did(said.removeprefix("edit:"))
    return did("went" if said == "approve" else "stopped")


def only_looks_for_skip(state):
    return did("stopped" if interrupt(GATE) == "skip" else "went")


def looks_inside(state):
    return did("went" if "yes" in interrupt("Ship it?") else "stopped")


def looks_for_any_word(state):
    said = interrupt("Ship it?").lower()
    return did("stopped" if any(word in said for word in ("reject", "stop")) else "went")


def by_its_first_letter(state):
    return did("went" if interrupt("Ship it?")[:1].lower() == "y" else "stopped")


def yes_or_anything(state):
    said = interrupt("Ship it?")
    return did("went" if said == "yes" or said else "stopped")


def by_an_enum(state):
    return did(Verdict(interrupt("Keep it?")).name)


class Review(BaseModel):
    approved: bool
    note: str = ""


def by_a_model(state):
    review = Review(**interrupt("Ship it?"))
    return did("went" if review.approved else review.note)


def goes_to(state) -> Command[Literal["__end__"]]:
    return Command(goto=interrupt("Where to?"), update=did("went"))


# By node: each action that is offered, the value to give it, and what the node then does.
TABLE = {
    equals_yes: {"yes": "went", "no": "stopped"},
    lowered_synonyms: {"yes": "went", "no": "stopped"},
    only_looks_for_a_no: {"approve": "went", "reject": "stopped"},
    by_its_truth: {"yes": "went", "no": "stopped"},
    is_true: {"yes": "went", "no": "stopped"},
    by_a_flag: {"approve": "went", "reject": ("Wet", "stopped Wet")},
    by_a_key: {"accept": "went", "reweigh": ({"new_weight": 7}, 8), "reject": "stopped"},
    matches: {"air": "air", "sea": "sea", "hold": "stopped"},
    matches_objects: {"send": "went", "return": ("Leeds", "Leeds")},
    by_constants: {"go": "went", "keep": "kept"},
    refuses_the_rest: {"yes": "went", "reply": ("Shorter", "Shorter")},
    options_that_are_instructions: {"ok": "went", "reply": ("Mine", "Mine")},
    one_word_of_its_own: {"avanti": "went", "reply": ("Not yet", "stopped")},
    a_menu: {"air": "air", "sea": "sea", "cancel": "stopped", "reply": ("rail", "rail")},
    by_a_table: {"air": 1, "sea": 30},
    in_a_helper: {"CONFIRM": "went", "CANCEL": "stopped"},
    or_else_a_new_text: {"approve": "draft", "reply": ("Mine", "Mine")},
    unless_no_it_is_the_text: {"reject": "stopped", "reply": ("Mine", "Mine")},
    gate_that_wants_words: {"approve": "went", "reject": "stopped"},
    gate_that_wants_an_object: {"yes": "went", "no": "stopped"},
    tool_call_of_its_own: {"allow": "went", "deny": "stopped"},
    reads_keys: {"answer": ({"city": "Leeds", "parcels": 2}, ["Leeds", 2])},
    wants_a_number: {"answer": (4, "many")},
    knows_its_own_no: {"approve": "went", "discard": "stopped"},
    raises_for_the_rest: {"approve": "approve", "hold": "hold"},
    otherwise_an_edit: {"accept": "went", "edit": ({"amount": 7}, 7)},
    options_in_another_case: {"approve": "went", "reject": "stopped"},
    options_that_miss_its_no: {"approve": "went", "deny": "stopped"},
    takes_false_for_yes: {"approve": "went", "reject": "stopped"},
    takes_nothing_for_yes: {"none": "went", "reply": ("Too dear", "stopped")},
    needs_two_flags: {"approve": "went", "reject": "stopped"},
    by_a_prefix: {"approve": "went", "edit:": ("Mine", "Mine"), "reject": "stopped"},
    only_looks_for_skip: {"continue": "went", "skip": "stopped"},
    looks_inside: {"yes": "went", "no": "stopped"},
    looks_for_any_word: {"approve": "went", "reject": "stopped"},
    by_its_first_letter: {"y": "went", "n": "stopped"},
    yes_or_anything: {"yes": "went", "no": "stopped"},
    by_an_enum: {"keep": "KEEP", "drop": "DROP"},
    by_a_model: {"approve": "went", "reject": ("Wet", "Wet")},
    goes_to: {"__end__": "went"},
}


def names(item):
    return [action.name for action in item.question.actions]


@pytest.mark.parametrize("node", TABLE, ids=lambda node: node.__name__)
def test_each_button_does_what_it_says(drive, node):
    for name, outcome in TABLE[node].items():
        value, result = outcome if isinstance(outcome, tuple) else (NOTHING, outcome)
        run = drive(chain(node))
        assert (run.item.kind, names(run.item)) == ("from_code", list(TABLE[node]))
        assert run.decide(name, value).state["log"] == [result], name


def test_a_router_may_be_what_compares_the_answer(drive):
    class State(TypedDict, total=False):
        verdict: Any
        sent: bool

    def ask(state):
        return {"verdict": interrupt("Send it?")}

    def route(state):
        return "send" if state["verdict"] == "approve" else END

    builder = StateGraph(State).add_node(ask).add_node("send", lambda state: {"sent": True})
    graph = builder.add_edge(START, "ask").add_conditional_edges("ask", route)
    assert names(drive(graph).item) == ["approve", "reject", "reply"]
    assert drive(graph).decide("approve").state["sent"]
    assert "sent" not in drive(graph).decide("reject").state


def test_each_question_of_a_node_gets_its_own_buttons(drive):
    def twice(state):
        colour = interrupt("Which colour?") == "red"
        return did([colour, interrupt({"question": "Which size?"})["size"] == "large"])

    run = drive(chain(twice))
    assert names(run.item) == ["red", "reply"]
    assert names(run.decide("red").item) == ["large", "other"]
    assert run.decide("large").state["log"] == [[True, True]]


def test_a_tools_code_is_read_too(drive):
    @tool
    def lock(room: str) -> str:
        """Lock a room."""
        return "locked" if interrupt(f"Lock {room}?") == "yes" else "left"

    model = Playback(turns=[calls(("lock", {"room": "B"}))])
    plan = ("plan", lambda state: {"messages": [model.invoke(state["messages"])]})
    run = drive(chain(plan, ("tools", ToolNode([lock])), state=MessagesState), HELLO)
    assert run.decide("yes").state["messages"][-1]["content"] == "locked"


def needs_text(state):
    return did(interrupt("Which city?").title())


def words_it(state):
    return did(f"{interrupt('Which city?')}")


def makes_a_message(state):
    return did(HumanMessage(content=interrupt("What next?")).content)


@pytest.mark.parametrize("node", [needs_text, makes_a_message, words_it])
def test_code_that_needs_text_is_offered_no_yes_or_no(drive, node):
    run = drive(chain(node))
    assert (run.item.kind, names(run.item)) == ("open", ["reply", "submit"])
    assert run.decide("reply", "Leeds").state["log"] == ["Leeds"]


def test_nor_is_code_that_keeps_the_answer_in_a_field_for_text(drive):
    class Home(TypedDict, total=False):
        city: str

    run = drive(chain(("ask", lambda state: {"city": interrupt("City?")}), state=Home))
    assert names(run.item) == ["reply", "submit"]


def test_an_edit_starts_from_what_the_code_would_use_without_it(drive):
    def node(state):
        text = "Dear all"
        said = interrupt({"draft": text})
        return did(said.get("content", text) if said["action"] == "edit" else text)

    assert drive(chain(node)).item.question.action("edit").initial == "Dear all"


def test_a_known_shape_keeps_its_buttons_where_the_code_understands_them(drive):
    def either(state):
        return did(interrupt(GATE) in (True, "yes"))

    def tested(state):
        return did(bool(interrupt(GATE)))

    assert [drive(chain(node)).item.kind for node in (either, tested)] == ["gate", "gate"]


def test_a_known_shape_with_other_buttons_keeps_its_look_and_its_policies(drive, reviewer):
    large = [{"field": "amount", "op": ">", "value": 100}]
    save_policy("large", {"workflow": "under_test", "when": large, "approvals_needed": 2})
    run = drive(chain(gate_that_wants_words))
    page = signed_in(reviewer).get(f"/inbox/{run.item.pk}")
    assert "What you are asked to allow" in words(page)
    assert (run.item.amount, run.decide("approve").status) == ("500", "waiting")
    decide(run.item.pk, reviewer, "approve")
    assert run.work().state["log"] == ["went"]


def test_only_a_plain_refusal_needs_nobody_to_agree(drive):
    save_policy("two", {"workflow": "under_test", "approvals_needed": 2})
    assert drive(chain(tool_call_of_its_own)).decide("deny").status == "done"
    # "No" could answer "Keep the money?".
    assert drive(chain(equals_yes)).decide("no").status == "waiting"
    # Beside "reweigh", nothing shows that the code's `else` is a refusal.
    assert drive(chain(by_a_key)).decide("reject").status == "waiting"


def test_a_routers_path_map_names_the_answers(drive):
    class State(TypedDict, total=False):
        verdict: Any

    builder = StateGraph(State).add_node("ask", lambda state: {"verdict": interrupt("Send it?")})
    builder.add_conditional_edges("ask", lambda state: state["verdict"], {"go": END, "hold": END})
    run = drive(builder.add_edge(START, "ask"))
    assert names(run.item) == ["go", "hold"]
    assert run.decide("hold").status == "done"


def test_a_reason_cannot_hold_the_word_that_the_code_looks_for(drive, admin):
    def node(state):
        return did("went" if "approve" in interrupt("Pay?").lower() else "stopped")

    answers = [{"name": "reject", "value": "no: $text"}]
    save_form(admin, "f", {"workflow": "under_test", "answers": answers})
    run = drive(chain(node))
    with pytest.raises(Invalid, match="would read “approve” as another action"):
        run.decide("reject", "I cannot APPROVE this")
    assert run.decide("reject", "Too dear").state["log"] == ["stopped"]


@pytest.mark.parametrize(("amount", "value"), [(5000, NOTHING), ("$text", "5000")])
def test_what_a_forms_button_sends_meets_policies(drive, admin, amount, value):
    large = [{"field": "amount", "op": ">", "value": 1000}]
    save_policy("large", {"workflow": "under_test", "when": large, "approvals_needed": 2})
    answers = [{"name": "more", "value": {"type": "edit", "amount": amount}}]
    save_form(admin, "f", {"workflow": "under_test", "answers": answers})
    run = drive(chain(otherwise_an_edit)).decide("more", value)
    assert (run.status, run.item.rules[-1].policy) == ("waiting", "large")


@pytest.mark.parametrize("schema", [{"type": "string", "pattern": "("}, {"$ref": "#"}], ids=str)
def test_a_form_that_nothing_could_fit_is_refused(admin, schema):
    with pytest.raises(Invalid, match="cannot be used"):
        save_form(admin, "f", {"workflow": "under_test", "schema": schema})


def test_a_new_value_for_a_field_starts_from_the_old_and_meets_policies(drive, reviewer):
    heavy = [{"field": "weight", "op": ">", "value": 5}]
    save_policy("heavy", {"workflow": "under_test", "when": heavy, "approvals_needed": 2})
    run, client = drive(chain(by_a_key)), signed_in(reviewer)
    page = client.get(f"/inbox/{run.item.pk}")
    assert 'name="value.new_weight" value="3"' in page.content.decode()
    press(client, page, "Reweigh", {"value.new_weight": "9"})
    assert (run.work().status, run.item.rules[-1].policy) == ("waiting", "heavy")


def test_free_text_under_a_key_cannot_pose_as_a_button(drive):
    def node(state):
        said = interrupt("Publish?")["verdict"]
        return did("went" if said.lower() == "approve" else said)

    run = drive(chain(node))
    with pytest.raises(Invalid, match="another action"):
        run.decide("other", " Approve")
    assert run.decide("other", "Shorter").state["log"] == ["Shorter"]


@pytest.mark.parametrize(
    ("action", "value", "received"),
    [("reply", "Hm", "Hm"), ("yes", None, True), ("no", None, False), ("submit", [1], [1])],
)
@pytest.mark.parametrize(
    "payload", ["Which?", {"choices": ["a", "reply", "submit"]}, {"steps": ["a"]}], ids=str
)
def test_a_program_may_still_answer_as_it_did_an_open_item(
    drive, admin, payload, action, value, received
):
    def node(state):
        said = interrupt(payload)
        return did("a" if isinstance(payload, str) and said == "a" else said)

    run = drive(chain(node))
    item = Api(admin).item_of(run.id)
    assert item["kind"] != "open"
    body = {"action": action} | ({} if value is None else {"value": value})
    assert Api(admin).post(f"/approvals/{item['id']}/decisions", body).status_code == 201
    assert run.work().state["log"] == [received]


def test_a_page_takes_only_the_actions_that_it_offers(drive, reviewer):
    run = drive(chain(matches))
    posted = {"action": "yes", "version": "1"}
    assert signed_in(reviewer).post(f"/inbox/{run.item.pk}/decide", posted).status_code == 422
    assert run.item.is_pending
