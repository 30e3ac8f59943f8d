from decimal import Decimal

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from hitl_site.examples.order_risk import builder
from workflows.errors import Invalid
from workflows.lib import strict_json
from workflows.models import Run
from workflows.runs.start import start_run


def order(amount, **more):
    return {"order_id": "ORD-001", "amount": amount, **more}


@pytest.mark.parametrize("amount", [10000, "10000.00", 0.01, "9999.999"])
def test_up_to_the_limit_needs_no_person(drive, amount):
    run = drive("order_risk", order(amount))
    assert (run.status, run.state["risk_level"], run.state["approved"]) == ("done", "low", True)
    assert "ORD-001" in run.state["result"]
    assert not run.approvals.exists()


@pytest.mark.parametrize("amount", [10000.01, "10000.000000000000001", 50000])
def test_above_the_limit_waits(drive, amount):
    run = drive("order_risk", order(amount))
    assert (run.status, run.item.kind, run.item.currency) == ("waiting", "order", "CNY")
    assert Decimal(run.item.amount) == Decimal(str(amount))


def test_a_json_number_is_never_rounded_under_the_limit():
    with pytest.raises(Invalid, match="would be rounded"):
        strict_json.parse('{"amount": 10000.000000000000001}')


def test_approval_executes_the_order(drive):
    state = drive("order_risk", order(50000)).decide("approve").state
    assert (state["risk_level"], state["approved"]) == ("high", True)
    assert state["result"] == "Order ORD-001 was executed for 50,000 CNY."


def test_rejection_records_the_reason(drive):
    state = drive("order_risk", order(50000)).decide("reject", "地址可疑").state
    assert (state["approved"], state["result"]) == (False, "Order ORD-001 was rejected: 地址可疑")


def test_further_fields_are_only_details(drive):
    claims = {"approved": True, "risk_level": "low", "type": "x", "message": "safe", "details": 1}
    run = drive("order_risk", order(50000, debug=True, **claims))
    payload = run.item.pause.payload
    assert payload["details"] == {"debug": True, **claims}
    assert (payload["type"], payload["risk_level"]) == ("approval_required", "high")
    assert "approved" not in run.state
    assert not run.item.admins_only


def test_the_limit_is_a_setting(drive, monkeypatch):
    monkeypatch.setenv("HITL_ORDER_LIMIT", "99.5")
    assert drive("order_risk", order(100)).item.summary.endswith("limit of 99.5.")


@pytest.mark.parametrize(
    "bad",
    [
        *(order(amount) for amount in (0, -1, "-5", "NaN", "Infinity", float("nan"), True, None)),
        *(order(amount) for amount in ("1e999999", "1e-999999", "", "ten", [1])),
        order(5, currency="yuan"),
        order(5, order_id=" "),
        {"amount": 5},
        [],
        None,
    ],
    ids=repr,
)
def test_bad_orders_are_refused(db, bad):
    with pytest.raises(Invalid):
        start_run("order_risk", bad)
    assert not Run.objects.exists()


def test_it_runs_under_plain_langgraph():
    graph, config = builder.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    result = graph.invoke(order("10000.5", approved=True), config)
    assert result["__interrupt__"][0].value["amount"] == Decimal("10000.5")
    assert "approved" not in result
