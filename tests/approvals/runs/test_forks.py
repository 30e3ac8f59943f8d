from dataclasses import dataclass

import pytest
from django.urls import reverse
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.func import entrypoint
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, Field, model_validator

from approvals.policies.editing import save_policy
from approvals.runs import forks
from approvals.services import decide
from hitl_site.examples import order_risk
from tests.agents.scripts import HELLO, Playback, calls
from tests.api_client import Api
from tests.driving import Driven, chain
from tests.pages import press, signed_in, words
from workflows.errors import Forbidden, Invalid
from workflows.history import edits, states, timeline
from workflows.history.diagram import picture_of
from workflows.keys import idempotency_key
from workflows.models import Blob, Checkpoint, Pause, Run, Step, Write

BIG = {"when": [{"field": "amount", "op": ">", "value": 50000}], "groups": ["finance"]}


def before(run, node):
    entries = list(timeline.read_all(run.id))
    return next(each.parent_id for each in entries if node in [s.node for s in each.steps])


@pytest.fixture
def fork(admin):
    return lambda run, at, values=None: Driven(forks.fork(admin, run.id, at, values), admin).work()


@pytest.fixture
def order(drive):
    return drive("order_risk", {"order_id": "A", "amount": 20000}).decide("approve")


def rows_of(run):
    related = [
        list(m.objects.filter(run=run.id).values()) for m in (Checkpoint, Write, Blob, Pause, Step)
    ]
    return [list(Run.objects.filter(pk=run.id).values()), *related]


def test_a_fork_asks_again_and_leaves_the_original_alone(order, fork, admin):
    stored = rows_of(order)
    new = fork(order, before(order, "human_review"))
    assert (new.item.kind, new.requester, new.forked_from_id) == ("order", admin, order.id)
    assert new.decide("reject", "No.").state["approved"] is False
    assert rows_of(order) == stored
    assert [e.nodes for e in timeline.read_all(new.id)][2:] == [
        ["assess_risk"],
        ["human_review"],
        ["record_rejection"],
    ]


@pytest.mark.parametrize("at", ["input", "assess_risk", "human_review"])
def test_an_edited_fork_waits_for_approval_and_then_asks_afresh(order, fork, at):
    start = timeline.read_page(order.id).entries[0].id if at == "input" else before(order, at)
    new = fork(order, start, {"amount": "30000.50", "order_id": "A"})
    assert new.item.kind == "fork"
    assert new.item.pause.payload["changes"] == [
        {"path": ["amount"], "op": "changed", "before": "20000", "after": "30000.50"}
    ]
    assert (new.decide("approve").item.kind, new.item.amount) == ("order", "30000.50")
    assert "30,000.50" in new.decide("approve").state["result"]


def test_a_fork_just_before_execution_is_no_way_round_review(order, fork, admin, make_user):
    save_policy("big", {"workflow": "order_risk", "node": "human_review", **BIG})
    start = before(order, "execute_order")
    plan = forks.plan_fork(admin, order.id, start, {"amount": 900000})
    assert [step.node for step in plan.repeats] == ["execute_order"]
    new = fork(order, start, {"amount": 900000})
    with pytest.raises(Forbidden):
        new.decide("approve")
    Run.objects.filter(pk=new.id).update(status="queued", needs_probe=True)
    assert (new.work().status, new.item.rules[0].policy) == ("waiting", "big")

    again = fork(new, timeline.read_page(new.id).entries[-1].id)
    assert (again.item.rules[0].policy, again.item.summary) == ("big", "Changes amount")
    decide(new.item.pk, make_user("finance", "finance"), "reject")
    assert (new.work().status, "result" in new.state) == ("cancelled", False)


def test_a_fork_after_an_answer_needs_approval_even_unedited(order, fork):
    new = fork(order, before(order, "execute_order"))
    assert (new.item.kind, new.item.pause.payload["repeats"]) == ("fork", ["execute_order"])
    edges = picture_of(Run.objects.get(pk=new.id))["edges"]
    assert [edge["to"] for edge in edges if edge["taken"]] == ["assess_risk", "human_review"]
    assert fork(new, before(order, "execute_order")).item.kind == "fork"
    assert new.decide("approve").state == order.state


def test_a_fork_after_an_approved_tool_call_meets_that_calls_policy(drive, fork):
    def pay(amount: int) -> str:
        """Pay."""
        return idempotency_key()

    model = Playback(turns=[calls(("pay", {"amount": 90000}))])
    agent = create_agent(model, [pay], middleware=[HumanInTheLoopMiddleware({"pay": True})])
    save_policy("big", {"workflow": "under_test", "allow_self": True, **BIG})
    run = drive(agent, HELLO).decide("approve")
    new = fork(run, before(run, "tools"))
    assert [rule.policy for rule in new.item.rules] == ["big"]
    keys = [each.state["messages"][2]["content"] for each in (run, new.decide("approve"))]
    assert keys[0] != keys[1]


def test_an_answer_inside_a_later_subgraph_is_not_inherited(drive, fork):
    inner = chain(("ask", lambda state: {"log": [interrupt("q")]}))
    run = drive(chain(("first", lambda state: None), ("sub", inner))).answer("old")
    assert fork(run, before(run, "sub")).answer("new").state == {"log": ["new"]}
    nested = timeline.read_page(run.id).entries[-1].nested[0].id
    with pytest.raises(Invalid, match="top-level"):
        fork(run, nested)


def test_an_edited_fork_still_stops_at_a_breakpoint(drive, fork):
    nodes = [(name, lambda state, name=name: {"log": [name]}) for name in "ab"]
    run = drive(chain(*nodes, interrupt_after=["a"])).decide("continue")
    new = fork(run, before(run, "b"), {"log": ["edited"]}).decide("approve")
    assert new.item.kind == "breakpoint"
    assert new.decide("continue").state == {"log": ["edited", "b"]}


def test_an_entrypoints_input_can_be_edited(drive, fork):
    run = drive("ask", {"title": "Pay?", "details": {"amount": 1}}).decide("approve")
    new = fork(run, timeline.read_page(run.id).entries[0].id, {"details": {"amount": 2}})
    assert new.decide("approve").decide("approve").state["details"] == {"amount": 2}


@pytest.mark.parametrize(
    "values",
    [
        {"amount": -5},
        {"amount": "NaN"},
        {"approved": "no"},
        {"currency": "euros"},
        {"order_id": "  "},
        {"risk_level": "none"},
        {"typo": 1},
        {"branch:to:execute_order": None},
        [],
    ],
    ids=str,
)
def test_bad_values_start_nothing(order, fork, values):
    with pytest.raises(Invalid):
        fork(order, before(order, "execute_order"), values)
    assert Run.objects.count() == 1


@pytest.mark.parametrize("at", ["input", "execute_order"])
def test_a_fork_uses_and_shows_what_the_workflows_validators_make_of_an_edit(order, admin, at):
    pounds = [{"field": "currency", "op": "=", "value": "GBP"}]
    save_policy("pounds", {"workflow": "order_risk", "when": pounds, "groups": ["finance"]})
    start = timeline.read_page(order.id).entries[0].id if at == "input" else before(order, at)
    api, url = Api(admin), f"/runs/{order.id}/fork"
    refused = api.post(url, {"checkpoint": start, "values": {"currency": "euros"}})
    assert (refused.status_code, "three letters" in refused.text) == (422, True)
    api.post(url, {"checkpoint": start, "values": {"currency": " gbp"}})
    new = Driven(Run.objects.get(forked_from=order.id), admin).work()
    assert (new.item.rules[0].policy, new.item.currency) == ("pounds", "GBP")
    assert [change["after"] for change in new.item.pause.payload["changes"]] == ["GBP"]
    edit = states.find(new.id, timeline.read_page(new.id).entries[-1].id)
    assert edits.editable_state(new.id, edit)["currency"] == "GBP"
    assert forks.plan_fork(admin, order.id, start, {"currency": "cny"}).edit is None


class Part(BaseModel):
    count: int = Field(ge=1)


class Quote(BaseModel):
    parts: list[Part]
    price: int
    total: int = 0

    @model_validator(mode="after")
    def add_up(self):
        self.total = self.price * sum(part.count for part in self.parts)
        if self.total > 1000:
            raise ValueError("A quote is at most 1000")
        return self


def test_a_state_model_checks_an_edit_as_a_whole_and_works_out_what_follows(drive, admin):
    graph = chain(("keep", lambda state: {"total": state.total}), state=Quote)
    run = drive(graph, {"parts": [{"count": 2}], "price": 10})
    last = timeline.read_page(run.id).entries[-1].id
    for values, why in [({"price": 501}, "at most 1000"), ({"parts": [{"count": 0}]}, "count")]:
        with pytest.raises(Invalid, match=why):
            forks.plan_fork(admin, run.id, last, values)
    plan = forks.plan_fork(admin, run.id, last, {"price": 30})
    assert {change.path: change.after for change in plan.changes} == {
        ("price",): 30,
        ("total",): 60,
    }


@dataclass
class Coded:
    code: str

    def __post_init__(self):
        if not self.code.isalpha():
            raise ValueError("Letters only.")
        self.code = self.code.upper()


def test_a_dataclass_checks_an_edit_too(drive, admin):
    run = drive(chain(("keep", lambda state: None), state=Coded), {"code": "A"})
    start = before(run, "keep")
    assert forks.plan_fork(admin, run.id, start, {"code": "b"}).state == {"code": "B"}
    with pytest.raises(Invalid, match="Letters only"):
        forks.plan_fork(admin, run.id, start, {"code": "1"})


def test_what_a_node_made_of_another_field_does_not_bar_an_edit(drive, admin):
    builder = StateGraph(order_risk.State, input_schema=order_risk.Order)
    builder.add_node("settle", lambda state: {"amount": 0}).add_edge(START, "settle")
    run = drive(builder.compile(), {"order_id": "A", "amount": 5})
    last = timeline.read_page(run.id).entries[-1].id
    state = forks.plan_fork(admin, run.id, last, {"currency": "gbp"}).state
    assert (state["amount"], state["currency"]) == (0, "GBP")


def test_an_entrypoints_model_has_the_last_word_in_the_preview(drive, admin):
    @entrypoint()
    def check(order: order_risk.Order):
        return order.currency

    run = drive(check, {"order_id": "A", "amount": 5})
    start = timeline.read_page(run.id).entries[0].id
    plan = forks.plan_fork(admin, run.id, start, {"currency": "gbp"})
    assert [change.after for change in plan.changes] == ["GBP"]


def test_the_form_reads_an_amount_as_every_other_form_does(order, admin):
    client = signed_in(admin)
    page = client.get(reverse("admin:run-fork", args=[order.id, before(order, "execute_order")]))
    doubtful = press(client, page, "Review the fork", {"value.amount": "10.500"})
    assert "could mean 10500 or 10.5" in words(doubtful)
    assert "50000.00" in words(
        press(client, page, "Review the fork", {"value.amount": "50,000.00"})
    )


def test_only_admins_fork(order, auditor):
    with pytest.raises(Forbidden):
        forks.fork(auditor, order.id, before(order, "human_review"))
