"""Editing the state at a breakpoint or a `NodeInterrupt`."""

import operator
from decimal import Decimal
from typing import Annotated

import pytest
from langchain_core.tools import tool
from langgraph.errors import NodeInterrupt
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Send
from pydantic import BaseModel, field_validator
from typing_extensions import TypedDict

from approvals.policies.editing import save_policy
from approvals.services import decide
from tests.agents.scripts import HELLO, Playback, calls
from tests.driving import chain
from tests.html_forms import find_form
from tests.pages import press, signed_in, words
from workflows.errors import Invalid
from workflows.models import Run

pytestmark = pytest.mark.filterwarnings("ignore:NodeInterrupt is deprecated")
LARGE = {"when": [{"field": "amount", "op": ">", "value": 100}], "approvals_needed": 2}


class Payment(TypedDict, total=False):
    amount: Decimal
    payee: str
    verdict: str
    log: Annotated[list[str], operator.add]


def draft(state):
    return {"amount": Decimal(50), "payee": "Acme", "log": ["drafted"]}


def pay(state):
    return {"log": [f"paid {state['amount'] + 0} to {state['payee']}"]}


def payment(**options):
    return chain(draft, pay, state=Payment, **options)


def routed(**options):
    builder = StateGraph(Payment).add_node(draft).add_node(pay).add_edge(START, "draft")
    builder.add_conditional_edges("draft", lambda s: "pay" if s.get("verdict") == "go" else END)
    return builder.compile(**options)


def field(page, ending):
    controls = find_form(page, button="Edit and continue").controls
    return next(each.name for each in controls if ending in (each.name or ""))


@pytest.mark.parametrize("stop", [{"interrupt_before": ["pay"]}, {"interrupt_after": ["draft"]}])
@pytest.mark.parametrize("nested", [False, True])
def test_an_edit_is_applied_once_as_a_nodes_update_would_be(drive, stop, nested):
    graph = payment(**stop)
    run = drive(chain(("inner", graph), state=Payment) if nested else graph)
    run.decide("edit", {"amount": "12.50", "log": ["checked"]})
    assert (run.status, run.approvals.count()) == ("done", 1)
    assert run.state["log"] == ["drafted", "checked", "paid 12.50 to Acme"]


@pytest.mark.parametrize("stop", [{"interrupt_before": ["draft"]}, {"interrupt_after": ["draft"]}])
def test_a_router_goes_by_the_edited_state(drive, stop):
    run = drive(routed(**stop)).decide("edit", {"verdict": "go"})
    assert (run.status, run.state["log"]) == ("done", ["drafted", "paid 50 to Acme"])
    assert drive(routed(**stop)).decide("continue").state["log"] == ["drafted"]


def test_an_edit_that_leads_to_another_breakpoint_stops_there(drive):
    run = drive(routed(interrupt_after=["draft"], interrupt_before=["pay"]))
    assert run.decide("edit", {"verdict": "go"}).item.title == "Paused before pay"
    assert run.decide("continue").status == "done"


@pytest.mark.parametrize("update", [{"amuont": 1}, {"payee": 7}, [], "go"], ids=str)
def test_an_update_that_does_not_fit_the_state_is_refused(drive, update):
    with pytest.raises(Invalid):
        drive(payment(interrupt_before=["pay"])).decide("edit", update)


def test_an_update_that_the_graph_refuses_opens_the_item_again(drive):
    class Checked(BaseModel):
        payee: str = "Acme"

        @field_validator("payee")
        @classmethod
        def known(cls, name):
            if name == "Nobody":
                raise ValueError("Unknown payee.")
            return name

    run = drive(chain(("pay", lambda state: None), state=Checked, interrupt_before=["pay"]))
    assert "Unknown payee." in run.decide("edit", {"payee": "Nobody"}).item.error
    assert run.decide("edit", {"payee": "Bolt"}).state == {"payee": "Bolt"}


def test_the_form_sends_only_what_changed_and_policies_judge_the_result(drive, reviewer, reviewer2):
    save_policy("large", {"workflow": "under_test", **LARGE})
    run, client = drive(payment(interrupt_before=["pay"])), signed_in(reviewer)
    page = client.get(f"/inbox/{run.item.pk}")
    press(client, page, "Edit and continue", {"value.amount": "500"})
    assert (run.work().status, run.item.amount) == ("waiting", "500")
    assert list(run.item.proposal["value"]) == ["amount"]
    second = signed_in(reviewer2)
    page = second.get(f"/inbox/{run.item.pk}")
    assert "Field Was Becomes Amount 50 500" in words(page)
    press(second, page, "Agree")
    assert run.work().state["log"] == ["drafted", "paid 500 to Acme"]


def test_a_field_that_is_cleared_is_not_left_as_it_was(drive, reviewer):
    run, client = drive(payment(interrupt_before=["pay"])), signed_in(reviewer)
    press(client, client.get(f"/inbox/{run.item.pk}"), "Edit and continue", {"value.payee": ""})
    assert run.work().state["payee"] == ""


def agent(paid, **options):
    @tool
    def refund(amount: int) -> str:
        """Refund."""
        paid.append(amount)
        return "done"

    model = Playback(turns=[calls(("refund", {"amount": 50}))])
    plan = ("plan", lambda state: {"messages": [model.invoke(state["messages"])]})
    return chain(plan, ("tools", ToolNode([refund])), state=MessagesState, **options)


def test_a_call_about_to_run_is_edited_in_its_own_fields(drive, reviewer, reviewer2):
    save_policy("large", {"workflow": "under_test", **LARGE})
    paid, client = [], signed_in(reviewer)
    run = drive(agent(paid, interrupt_before=["tools"]), HELLO)
    page = client.get(f"/inbox/{run.item.pk}")
    press(client, page, "Edit and continue", {field(page, "amount"): "500"})
    assert (run.work().status, run.item.amount, paid) == ("waiting", "500", [])
    page = signed_in(reviewer2).get(f"/inbox/{run.item.pk}")
    assert find_form(page, button="Edit and continue")[field(page, "amount")].value == "500"
    assert "refund › Amount 50 500" in words(page)
    decide(run.item.pk, reviewer2, **run.item.proposal, version=run.item.version)
    assert (run.work().status, paid, len(run.state["messages"])) == ("done", [500], 3)


OPENAI_CALL = {
    "id": "z",
    "type": "function",
    "function": {"name": "refund", "arguments": '{"amount": 500}'},
}


@pytest.mark.parametrize(
    "spelt", [{"tool_calls": [OPENAI_CALL]}, {"additional_kwargs": {"tool_calls": [OPENAI_CALL]}}]
)
def test_policies_see_a_new_call_however_it_is_spelt(drive, spelt):
    save_policy("large", {"workflow": "under_test", **LARGE})
    run = drive(agent(paid := [], interrupt_before=["tools"]), HELLO)
    run.decide("edit", {"messages": [{"role": "assistant", "content": "", **spelt}]})
    assert (run.status, run.item.rules[-1].policy, paid) == ("waiting", "large", [])


def test_a_policy_on_a_field_with_the_graphs_own_reducer_holds_any_edit_of_it(drive):
    class Doubling(Payment):
        amount: Annotated[int, lambda old, new: old + 2 * new]

    save_policy("large", {"workflow": "under_test", **LARGE})
    graph = chain(pay, state=Doubling, interrupt_before=["pay"])
    given = {"amount": 10, "payee": "Acme"}
    assert drive(graph, given).decide("edit", {"payee": "Bolt"}).status == "done"
    run = drive(graph, given).decide("edit", {"amount": 90})
    assert (run.status, run.item.rules[-1].groups) == ("waiting", {})


def test_a_message_is_added_from_a_box(drive, reviewer):
    run, client = drive(agent([], interrupt_before=["plan"]), HELLO), signed_in(reviewer)
    page = client.get(f"/inbox/{run.item.pk}")
    box = find_form(page, button="Edit and continue").controls
    [name] = [each.name for each in box if each.tag == "textarea" and each.name != "comment"]
    press(client, page, "Edit and continue", {name: "Be brief."})
    said = [each["content"] for each in run.work().state["messages"] if each["type"] == "human"]
    assert said == ["Please help.", "Be brief."]


def test_no_edit_is_offered_where_it_could_not_reach_the_next_step(drive):
    builder = StateGraph(Payment).add_node("a", lambda state: None).add_node(draft).add_node(pay)
    builder.add_edge(START, "a").add_edge(START, "draft")
    builder.add_conditional_edges("draft", lambda state: [Send("pay", state)])
    run = drive(builder.compile(interrupt_before=["pay"]))
    assert [each.name for each in run.item.question.actions] == ["continue", "reject"]


def limit(state):
    if state["amount"] > 20:
        raise NodeInterrupt("Over the limit")
    return {}


@pytest.mark.parametrize("nested", [False, True])
def test_a_node_interrupt_takes_an_edit_or_another_try(drive, nested):
    graph = chain(draft, limit, pay, state=Payment)
    run = drive(chain(("inner", graph), state=Payment) if nested else graph)
    offered = [each.name for each in run.item.question.actions]
    assert (run.item.title, offered) == ("Over the limit", ["edit", "continue", "reject"])
    assert run.decide("continue").item.title == "Over the limit"
    assert run.decide("edit", {"amount": "30"}).item.amount == "30"
    run.decide("edit", {"amount": "20"})
    assert (run.status, run.state["log"]) == ("done", ["drafted", "paid 20 to Acme"])


def test_two_node_interrupts_side_by_side_are_two_items(drive):
    builder = StateGraph(Payment).add_node("a", limit).add_node("b", limit)
    run = drive(builder.add_edge(START, "a").add_edge(START, "b"), {"amount": "30"})
    assert sorted(item.node for item in run.items) == ["a", "b"]
    assert run.decide("edit", {"amount": "1"}, to=run.asking[0]).status == "done"


def test_recovery_applies_an_edit_neither_twice_nor_without_its_answer(drive):
    run = drive(payment(interrupt_before=["draft", "pay"]))
    run.decide("edit", {"log": ["once"]})
    Run.objects.update(status="queued", needs_probe=True)
    assert run.work().item.title == "Paused before pay"
    assert run.decide("continue").state["log"] == ["once", "drafted", "paid 50 to Acme"]
