import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import RetryPolicy

from approvals.ask import aask, ask
from approvals.services import decide
from tests.driving import Log, chain
from workflows.errors import Invalid

DETAILS = {"amount": Decimal("100.50"), "due": date(2026, 1, 2), "account": "007"}


@pytest.fixture(params=["sync", "async"])
def asked(request, drive):
    answers = []

    def pay(state):
        answers.append(ask("Pay?", DETAILS, editable=["amount", "due"]))

    async def apay(state):
        answers.append(await aask("Pay?", DETAILS, editable=["amount", "due"]))

    return drive(chain(("pay", pay if request.param == "sync" else apay))), answers


def test_approval_returns_the_details_and_who_decided(asked, reviewer):
    run, answers = asked
    assert (run.item.kind, run.item.node, run.item.amount) == ("ask", "pay", "100.50")
    decide(run.item.pk, reviewer, "approve", comment="Fine.")
    assert run.work().status == "done"
    assert [dict(answer) for answer in answers] == [
        {"approved": True, "details": DETAILS, "comment": "Fine.", "decided_by": "reviewer"}
    ]


def test_an_edit_keeps_types(asked):
    run, answers = asked
    run.decide("edit", {"amount": 90.1, "account": "007"})
    assert answers[0].approved
    assert repr(answers[0].details) == repr({**DETAILS, "amount": Decimal("90.1")})


def test_a_rejection_is_false_and_carries_its_reason(asked):
    run, answers = asked
    run.decide("reject", "Too much.")
    assert (bool(answers[0]), answers[0]["comment"]) == (False, "Too much.")


@pytest.mark.parametrize(
    "edit", [{"account": "666"}, {"new": 1}, {"amount": "lots"}, {"amount": "NaN"}, {"due": "soon"}]
)
def test_a_bad_edit_is_refused(asked, edit):
    with pytest.raises(Invalid):
        asked[0].decide("edit", edit)


@dataclass
class Price:
    amount: int

    def pay(self, state):
        answer = ask("Pay?", {"amount": self.amount})
        return {"log": [answer.approved, answer.details["amount"]]}


def test_changed_details_are_asked_again_and_an_old_approval_never_returns(drive):
    price = Price(101)
    run = drive(chain(price.pay))
    price.amount = 103
    assert run.decide("approve").item.pause.payload["details"] == {"amount": 103}
    price.amount = 101
    assert run.decide("reject").item.pause.payload["details"] == {"amount": 101}
    assert run.decide("reject").state["log"] == [False, 101]
    assert [item.status for item in run.approvals.all()] == ["superseded", "superseded", "decided"]


def test_two_asks_in_one_node_each_get_their_own_answer(drive):
    run = drive(chain(("both", lambda state: {"log": [ask(t, {}).approved for t in "ab"]})))
    assert run.decide("reject").decide("approve").state["log"] == [False, True]


def test_a_retry_policy_around_ask_blocks_the_run(drive):
    builder = StateGraph(Log).add_node(Price(1).pay, retry_policy=RetryPolicy())
    run = drive(builder.add_edge(START, "pay"))
    assert (run.status, run.items) == ("blocked", [])
    assert "Move the RetryPolicy" in run.error


def test_two_asking_tools_in_one_tool_node_each_get_their_own_answer(drive):
    @tool
    def pay(amount: int) -> str:
        """Pay."""
        return str(ask("Pay?", {"amount": amount}).approved)

    calls = [{"name": "pay", "args": {"amount": amount}, "id": str(amount)} for amount in (1, 2)]
    model = ("model", lambda state: {"messages": [AIMessage("", tool_calls=calls)]})
    run = drive(chain(model, ("tools", ToolNode([pay])), state=MessagesState))
    by_amount = {item.pause.payload["details"]["amount"]: item.pause.payload for item in run.items}
    run.decide("reject", to=by_amount[2]).decide("approve", to=by_amount[1])
    results = {each["tool_call_id"]: each["content"] for each in run.state["messages"][1:]}
    assert (run.status, results) == ("done", {"1": "True", "2": "False"})


def test_the_ask_workflow_ends_with_the_four_results(drive):
    request = {"title": "Refund?", "details": {"amount": 5, "to": "A"}, "editable": ["amount"]}
    assert drive("ask", request).decide("edit", {"amount": 4}).state == {
        "approved": True,
        "details": {"amount": 4, "to": "A"},
        "comment": "",
        "decided_by": "admin",
    }
    with pytest.raises(Invalid, match="not among the details"):
        drive("ask", {**request, "editable": ["other"]})


PLAIN = """
import sys
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint
from langgraph.types import Command
from approvals.ask import ask
from workflows.keys import idempotency_key

@entrypoint(checkpointer=InMemorySaver())
def flow(amount):
    return ask("Pay?", {"amount": amount}).approved, len(idempotency_key())

config = {"configurable": {"thread_id": "1"}}
shown = flow.invoke(5, config)["__interrupt__"][0].value
print(flow.invoke(Command(resume={"approved": True, "digest": shown["digest"]}), config))
print("django" in sys.modules)
"""


def test_it_works_under_plain_langgraph_without_django():
    done = subprocess.run([sys.executable, "-c", PLAIN], capture_output=True, text=True)
    assert done.stdout == "(True, 32)\nFalse\n", done.stderr
