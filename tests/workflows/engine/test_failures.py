"""Runs that fail, and what retry, "ask again" and cancel then do."""

import json
from collections import Counter

import pytest
from django.utils.translation import gettext_lazy
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy, interrupt
from pydantic import BaseModel, field_validator

from approvals.models import Decision
from approvals.runs.timeline.export import whole_history
from tests.driving import Log, chain, fan
from tests.html_forms import find_form
from tests.pages import press, signed_in
from tests.versions import IS_OLD, needs
from workflows.errors import Conflict
from workflows.keys import idempotency_key
from workflows.models import Run
from workflows.runs.control import cancel_run, retry_run


def ask(state):
    return {"log": [interrupt("q")]}


class Flaky:
    """Raises until it is mended."""

    def __init__(self):
        self.broken, self.keys = True, []

    def check(self):
        self.keys.append(idempotency_key())
        if self.broken:
            raise ConnectionError("the bank is closed")

    def pay(self, state):
        self.check()
        return {"log": ["paid"]}

    def ask_and_pay(self, state):
        answer = interrupt("q")
        self.check()
        return {"log": [answer, "paid"]}


@pytest.fixture
def bank():
    return Flaky()


@pytest.fixture(params=["later node", "same node", "subgraph", "after subgraph"])
def paying(request, bank):
    return {
        "later node": lambda: chain(ask, bank.pay),
        "same node": lambda: chain(bank.ask_and_pay),
        "subgraph": lambda: chain(("sub", chain(ask, bank.pay))),
        "after subgraph": lambda: chain(("sub", chain(ask)), bank.pay),
    }[request.param]()


def test_a_node_that_raises_fails_the_run_with_its_error(drive, bank):
    run = drive(chain(("sub", chain(bank.pay))))
    assert run.status == "failed"
    assert run.error == "“sub › pay” raised ConnectionError: the bank is closed"
    assert "in check" in run.traceback
    assert {step.status for step in run.steps.all()} == {"failed"}


def test_retry_uses_the_stored_answer(drive, bank, paying):
    run = drive(paying).answer("first")
    assert run.retry().status == "failed"
    bank.broken = False
    assert (run.retry().status, run.error, run.state["log"]) == ("done", "", ["first", "paid"])
    assert run.approvals.count() == 1
    assert len(set(bank.keys)) == 1


def test_ask_again_takes_a_new_answer_under_the_same_idempotency_key(drive, bank, paying):
    run = drive(paying).answer("first")
    bank.broken = False
    assert (run.ask_again().status, run.asking) == ("waiting", ["q"])
    assert (run.answer("second").status, run.state["log"]) == ("done", ["second", "paid"])
    assert [item.status for item in run.approvals.all()] == ["superseded", "decided"]
    assert len(bank.keys) == 2
    assert len(set(bank.keys)) == 1


def test_a_superseded_items_decision_is_void_on_pages_and_in_exports(drive, admin):
    run = drive(chain(ask, ("bad", lambda state: 1 / 0)))
    first = run.item
    run.answer("oops").ask_again().answer("better")
    assert "no longer counts" in signed_in(admin).get(f"/inbox/{first.pk}").text
    exported = json.loads(b"".join(whole_history(Run.objects.get())))["decisions"]
    assert [(each["value"], each["void"]) for each in exported] == [
        ("oops", True),
        ("better", False),
    ]


def test_ask_again_repeats_no_finished_branch(drive, bank):
    calls = Counter()
    run = drive(fan(bank.ask_and_pay, ("other", lambda state: calls.update(["other"]))))
    run.answer("first")
    bank.broken = False
    assert run.ask_again().answer("second").state["log"] == ["second", "paid"]
    assert calls == {"other": 1}


def test_ask_again_reaches_a_question_inside_a_task(drive, bank):
    @task
    def question():
        return interrupt("q")

    @entrypoint()
    def flow(given: dict):
        answer = question().result()
        bank.check()
        return answer

    run = drive(flow).answer("first")
    bank.broken = False
    assert run.ask_again().answer("second").state == "second"


def test_ask_again_keeps_the_answers_that_the_node_has_acted_on(drive, bank):
    def both(state):
        answers = [interrupt("1"), interrupt("2")]
        bank.check()
        return {"log": answers}

    run = drive(chain(both)).answer("a").answer("b")
    bank.broken = False
    assert run.ask_again().asking == ["2"]
    assert run.answer("c").state["log"] == ["a", "c"]


def test_a_node_that_is_retried_keeps_its_answer(drive):
    answers = []

    def pay(state):
        answers.append(interrupt("q"))
        if len(answers) == 1:
            raise ConnectionError

    policy = RetryPolicy(initial_interval=0, jitter=False)
    run = drive(StateGraph(Log).add_node(pay, retry_policy=policy).add_edge(START, "pay"))
    run.answer("a")
    if IS_OLD:
        # There the retry asks anew, which blocks the run. The answer is kept.
        assert (run.status, answers) == ("blocked", ["a"])
        run.retry()
    assert (run.status, answers) == ("done", ["a", "a"])


def test_a_run_that_never_asked_cannot_ask_again(drive, bank):
    with pytest.raises(Conflict, match="Retry it instead"):
        drive(chain(bank.pay)).ask_again()


def test_only_a_stuck_run_can_be_retried(drive):
    with pytest.raises(Conflict, match="is waiting"):
        retry_run(drive(chain(ask)).id)


def test_a_router_that_raised_routes_on_retry(drive, bank):
    builder = StateGraph(Log).add_node(ask).add_node("after", lambda state: {"log": ["after"]})
    builder.add_edge(START, "ask").add_conditional_edges("ask", lambda s: bank.check() or "after")
    run = drive(builder).answer("a")
    assert run.retry().status == "failed"
    bank.broken = False
    assert (run.retry().status, run.state["log"]) == ("done", ["a", "after"])


def test_an_input_is_applied_once_however_often_the_run_is_retried(drive, bank):
    run = drive(chain(bank.pay), {"log": ["input"]}).retry()
    bank.broken = False
    assert run.retry().state["log"] == ["input", "paid"]


class Even(BaseModel):
    number: int

    @field_validator("number")
    @classmethod
    def even(cls, number):
        if number % 2:
            raise ValueError(f"{number} is odd")
        return number


def asks_even(name):
    return name, lambda state: {"log": [interrupt(name, response_schema=Even).number]}


@pytest.mark.parametrize("nested", [False, True])
@needs("response_schema")
def test_an_answer_that_the_graph_refuses_reopens_its_item(drive, nested):
    graph = chain(asks_even("a"))
    run = drive(chain(("sub", graph)) if nested else graph)
    item = run.item
    run.answer({"number": 3})
    assert (run.status, run.item, run.item.error) == ("waiting", item, "number: 3 is odd.")
    assert run.answer({"number": 4}).state["log"] == [4]
    assert list(Decision.objects.values_list("value", "void")) == [
        ({"number": 3}, True),
        ({"number": 4}, False),
    ]


@needs("response_schema")
def test_a_refused_answer_comes_back_in_its_form(drive, reviewer):
    run, client = drive(chain(asks_even("a"))).answer({"number": 12345}), signed_in(reviewer)
    page = client.get(f"/inbox/{run.item.pk}")
    assert find_form(page, button="Submit").submit()["value.number"] == "12345"
    press(client, page, "Submit", {"value.number": "12346"})
    assert run.work().state["log"] == [12346]


@needs("response_schema")
def test_each_refused_answer_gets_its_own_reason(drive):
    run = drive(fan(*map(asks_even, "abc")))
    run.answer({"number": 1}, to="a", work=False).answer({"number": 2}, to="b", work=False)
    run.answer({"number": 5}, to="c")
    errors = {item.node: item.error for item in run.items}
    assert errors == {"a": "number: 1 is odd.", "c": "number: 5 is odd."}


@pytest.mark.parametrize("payload", [2**64, object(), gettext_lazy("Approve")], ids=type)
def test_a_payload_that_cannot_be_stored_fails_the_run_by_node(drive, payload):
    run = drive(chain(("review", lambda state: interrupt({"value": payload}))))
    assert (run.status, run.items) == ("failed", [])
    assert "“review” gave a payload that cannot be stored" in run.error


def test_a_result_that_cannot_be_stored_stops_the_next_node(drive):
    ran = []
    run = drive(chain(("bad", lambda state: {"log": [object()]}), ("next", ran.append)))
    assert (run.status, ran) == ("failed", [])
    assert "“bad”" in run.error


def test_a_payload_over_the_limit_fails_the_run(drive):
    run = drive(chain(("review", lambda state: interrupt("x" * 1024 * 1024))))
    assert run.status == "failed"
    assert "the limit is 1 MB" in run.error


def test_a_retry_policy_around_a_pausing_subgraph_blocks_the_run(drive):
    builder = StateGraph(Log).add_node("sub", chain(ask), retry_policy=RetryPolicy())
    run = drive(builder.add_edge(START, "sub"))
    assert (run.status, run.items) == ("blocked", [])
    assert "Move the RetryPolicy" in run.error


def test_errors_do_not_quote_secrets(drive, monkeypatch):
    monkeypatch.setenv("BANK_API_KEY", "hunter2hunter2")
    secrets = ["hunter2hunter2", "sk-abcdef123456", "s3cret"]

    def leak(state):
        raise ValueError("{} and {} at postgresql://u:{}@db/x".format(*secrets))

    run = drive(chain(leak))
    shown = run.error + run.traceback + run.steps.get().error
    assert "postgresql://u:[hidden]@db/x" in run.error
    assert not any(secret in shown for secret in secrets)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_node_that_exits_fails_only_its_run(drive, is_async):
    def leave(state):
        raise SystemExit(3)

    async def aleave(state):
        leave(state)

    assert drive(chain(("leave", aleave if is_async else leave))).status == "failed"


def test_cancelling_withdraws_the_runs_items(drive):
    run = drive(fan(("a", ask), ("b", ask)))
    cancel_run(run.id, reason="duplicate")
    assert (run.work().status, run.error) == ("cancelled", "duplicate")
    assert [item.status for item in run.approvals.all()] == ["cancelled", "cancelled"]
    with pytest.raises(Conflict):
        cancel_run(run.id)


def test_an_answer_is_not_delivered_to_a_cancelled_run(drive, bank):
    run = drive(chain(bank.ask_and_pay)).answer("yes", work=False)
    cancel_run(run.id)
    assert (run.work().status, bank.keys) == ("cancelled", [])
