"""What the rules and the history make of an order."""

import re
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.models import Approval, AuditEntry, Order, OrderRules, OrderSource
from approvals.orders import assessing, late
from approvals.orders.history import past_of
from approvals.orders.judging import Rules
from approvals.orders.reading import time_in
from approvals.policies.editing import save_policy
from hitl_site.examples.order_risk import Order as Input
from tests.api_client import Api
from tests.approvals.orders.ordering import (
    BLOCKED,
    JUMP,
    SPLIT,
    judged,
    order,
    rule,
    save,
    send,
    verdicts,
)
from workflows.history.forking import fork_run
from workflows.runs.control import cancel_run

pytestmark = pytest.mark.django_db(transaction=True)


def signals(order_id):
    return {name: Decimal(value) for name, value in judged(order_id)["history"].items()}


def test_each_signal_follows_its_definition(drive, work):
    drive("order_risk", order("1", 20000, -900)).decide("approve")
    drive("order_risk", order("2", 40000, -800)).decide("reject", "No")
    cancel_run(drive("order_risk", order("3", 50000, -700)).id)
    send(order("4", 100, -24), order("5", 100, -23.9), order("9", "100.00"), order("10", 100))
    send(order("11", 7), order("12", 7, 1), order("other", 100, -1, "C2"))
    work()
    assert signals("1") == {"orders": 0, "rejected": 0, "total_24h": 20000, "repeats_24h": 0}
    assert signals("10") == {
        "orders": 6,
        "rejected": 1,
        "total_24h": 300,
        "repeats_24h": 2,
        "times_largest": Decimal("0.002"),
        "times_approved": Decimal("0.005"),
    }


def test_an_order_with_no_customer_has_no_history(work):
    save(SPLIT, rule("First", "review", ("history.orders", "=", 0)))
    send(*(order(str(n), 9000, customer=each) for n, each in enumerate([None, None, "", " "])))
    work()
    assert set(verdicts().values()) == {"pass"}


def test_block_beats_allow_which_beats_review_and_the_limit(work):
    trusted = rule("Trusted", "allow", ("tier", "=", "gold"))
    save(SPLIT, trusted, BLOCKED, lists={"blocked": [16000]}, limit="500")
    runs = send(
        order("plain", 500, customer="a"),
        order("large", "500.01", customer="b"),
        order("gold", 90000, customer="c", tier="gold"),
        order("both", 1, customer="16000", tier="gold"),
    )
    work()
    assert verdicts() == {"plain": "pass", "large": "review", "gold": "allow", "both": "block"}
    runs[-1].refresh_from_db()
    assert runs[-1].state["result"] == "Order both was rejected: Blocked by “Blocked”."
    assert [each.title for each in Approval.objects.all()] == ["Order large"]


def test_a_blocked_customer_is_known_however_they_are_written(work):
    save(BLOCKED, lists={"blocked": ["16000", "Acme  Ltd"]})
    names = [16000, "16000.0", " 16000", "１６０００", "ACME LTD", "016000"]
    send(*(order(str(n), 1, customer=each) for n, each in enumerate(names)))
    work()
    assert [verdicts()[str(n)] for n in range(6)] == ["block"] * 5 + ["pass"]


def test_what_cannot_be_tested_is_reviewed_and_never_allowed_or_blocked(work):
    save(
        rule("Risky", "block", ("score", ">", 90)),
        rule("Small", "allow", ("size", "<", 5)),
        rule("Known", "allow", ("history.times_approved", "<=", 1)),
    )
    spoofs = {"history": {"times_approved": 0}, "history.times_approved": 0}
    send(
        order("1", 1, score="high", size=1),
        order("2", 20000, size="tiny"),
        order("3", 20000, **spoofs),
    )
    work()
    assert verdicts() == dict.fromkeys("123", "review")


def test_amounts_and_history_are_converted_and_an_order_with_no_rate_is_reviewed(work):
    everyone = rule("Euro", "allow", ("currency", "=", "USD"))
    save(SPLIT, everyone, currency="GBP", rates={"EUR": "0.86", "jpy": 0.005})
    send(
        order("yen", 1000000, -48, currency="JPY"),
        order("euro", 11000, -1, currency="EUR"),
        order("dollar", 1, -0.5, currency="USD"),
        order("pound", 541),
    )
    work()
    assert verdicts() == {"yen": "pass", "euro": "pass", "dollar": "review", "pound": "review"}
    assert (signals("pound")["total_24h"], signals("pound")["orders"]) == (10001, 3)


def test_each_order_records_the_version_and_signals_that_judged_it(drive, admin):
    save(JUMP)
    drive("order_risk", order("1", 1000, -1))
    save(JUMP, limit=20000)
    run = drive("order_risk", order("2", 4000))
    shown = Api(admin).get(f"/runs/{run.id}").json()["assessment"]
    assert (shown["version"], shown["verdict"], shown["history"]["times_largest"]) == (
        2,
        "pass",
        "4",
    )
    assert AuditEntry.objects.get(event="order.judged", run_id=run.id).data == {"key": "2", **shown}


def test_a_node_that_runs_again_gets_the_verdict_on_record(drive):
    save(SPLIT)
    run = drive("order_risk", given := order("1", 5))
    save(rule("All", "block"))
    assert assessing.assess_in_run(run.id, dict(Input.model_validate(given))).action == "pass"
    assert AuditEntry.objects.filter(event="order.judged").count() == 1


def test_a_change_of_the_limits_variable_is_audited(drive, monkeypatch):
    drive("order_risk", order("1", 5))
    monkeypatch.setenv("HITL_ORDER_LIMIT", "500")
    for name in "23":
        drive("order_risk", order(name, 5))
    [entry] = AuditEntry.objects.filter(event__startswith="order")
    assert (entry.event, entry.data) == ("order_limit.changed", {"from": "10000", "to": "500"})


def test_policies_can_use_signals_and_lists(drive, make_user):
    save(JUMP, lists={"watch": ["c1"]})
    when = rule(
        "", "", ("history.times_largest", ">", 100), ("details.customer", "in_list", "watch")
    )
    save_policy("jumps", {"workflow": "order_risk", "groups": ["risk"], "when": when["when"]})
    drive("order_risk", order("1", 10, -100))
    items = [drive("order_risk", each).item for each in (order("2", 3000), order("3", 20000))]
    assert [each.rules[0].policy for each in items] == ["jumps", None]


def test_orders_from_before_there_was_a_history_become_it(drive):
    drive("order_risk", order("1", 20000, -50)).decide("approve")
    drive("order_risk", order("2", 30000, -40)).decide("reject", "No")
    drive("order_risk", order("3", 10, -3))
    waiting = drive("order_risk", order("4", 40000, -2))
    columns = ("order_id", "outcome", "by_person", "verdict", "position")
    before = {tuple(map(str, (*e[:4], bytes(e[4])))) for e in Order.objects.values_list(*columns)}
    Order.objects.all().delete()
    OrderSource.objects.all().delete()
    drive("order_risk", order("5", 10))
    after = {tuple(map(str, (*e[:4], bytes(e[4])))) for e in Order.objects.values_list(*columns)}
    assert before < after
    assert [signals("5")[n] for n in ("orders", "rejected", "total_24h")] == [4, 1, 40020]
    assert waiting.decide("approve").status == "done"
    assert Order.objects.get(order_id="4").outcome == "approved"


def test_a_fork_is_judged_by_its_own_amount_and_is_no_history(drive, admin):
    save(JUMP)
    drive("order_risk", order("1", 100, -1))
    run = drive("order_risk", order("2", 200))
    checkpoints = Api(admin).get(f"/runs/{run.id}/history").json()["items"]
    start = next(each["id"] for each in checkpoints if each["step"] == 0)
    fork = fork_run(run.id, start, {"amount": "9000"}, actor=admin)
    forked = type(run)(fork, admin).work().decide("approve")
    assert "90 times" in forked.item.summary
    drive("order_risk", order("3", 200, 1))
    assert (signals("3")["orders"], signals("3")["times_largest"]) == (2, 1)


def test_the_half_that_was_placed_first_may_arrive_a_moment_later(work, settings, monkeypatch):
    save(SPLIT)
    settings.HITL_ORDER_SETTLE_SECONDS = 60
    waits = []
    monkeypatch.setattr(
        assessing,
        "sleep",
        lambda seconds: waits.append(seconds) or len(waits) > 1 or send(order("1", 6000)),
    )
    send(order("2", 6000, 0.01))
    work()
    assert verdicts() == {"1": "pass", "2": "review"}
    assert all(0 < each <= 60 for each in waits)


def test_a_half_that_arrives_after_the_other_has_passed_brings_a_second_look(drive, work):
    save(SPLIT)
    for each in (order("2", 6000, 1), order("3", 10, 30), order("1", 6000)):
        drive("order_risk", each)
    for _twice in range(2):
        late.look_again()
    work()
    item = Approval.objects.get()
    assert (item.title, item.known["verdict"]) == ("Second look: order 2", "review")


def test_history_is_read_from_the_customers_own_part_of_the_index(work):
    save(BLOCKED, lists={"blocked": []})
    send(*(order(str(n), 5, n, f"C{n % 5}") for n in range(20)))
    with CaptureQueriesContext(connection) as queries:
        assert past_of(Order.objects.get(order_id="19"), Rules(OrderRules.in_force())).orders == 3
    asked = [each["sql"] for each in queries if '"customer" =' in each["sql"]]
    assert len(asked) == 3
    if connection.vendor == "sqlite":
        for sql in asked:
            sql = re.sub(r"b(['\"]).*?\1(?= AND| ORDER|\))", "x'00'", sql)
            plan = connection.cursor().execute(f"EXPLAIN QUERY PLAN {sql}").fetchall()
            assert "order_history (customer=? AND position" in str(plan)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-02T09:00:00Z",
        "2026-03-02 10:00:00 +0100",
        "2026/3/2 9:00",
        1772442000,
        "1772442000000",
    ],
)
def test_times_as_shops_write_them(text):
    assert time_in(text) == datetime(2026, 3, 2, 9, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["2/3/2026", "soon", "2026-13-40", "0001-01-01T00:00+10:00", None, {}]
)
def test_a_time_that_is_unclear_is_not_guessed(text):
    assert time_in(text) is None
