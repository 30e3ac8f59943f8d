"""Webhooks, to real receivers on loopback."""

from datetime import datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from langgraph.types import interrupt
from standardwebhooks.webhooks import WebhookVerificationError

from approvals.api import approvals, runs
from approvals.delivery import retries
from approvals.delivery.cleanup import tidy_outbox
from approvals.delivery.http import MOST_BYTES_READ, Result
from approvals.delivery.models import Delivery, Endpoint, new_secret
from approvals.delivery.webhooks import sender
from approvals.inbox.deadlines import fire_due
from approvals.inbox.undo import undo
from approvals.models import Approval
from approvals.services import decide
from tests.delivery.receiver import drip, flood, hang, status
from tests.delivery.servers import twice_at_once
from tests.driving import chain, later
from tests.pages import asking
from tests.support.processes import Port
from workflows.models import Run
from workflows.runs.control import cancel_run
from workflows.signals import run_changed


def send(receiver):
    """As if all waits were over."""
    receiver.endpoint.deliveries.filter(due_at__gt=timezone.now()).update(due_at=timezone.now())
    sender.drain(receiver.endpoint.pk)
    return receiver.events


def as_the_api_has_it(data, shown):
    """Whether the two agree, on all but the fields that only a webhook has."""
    for each in [data, *data.get("decisions", [])]:
        each |= {k: datetime.fromisoformat(each[k]) for k in ("at", "created_at") if k in each}
    data |= {key: Run._meta.pk.to_python(data[key]) for key in ("id", "run") if key in data}
    shared = data.keys() - {"url", "run_key"}
    return {key: data[key] for key in shared} == {key: shown[key] for key in shared}


def test_events_are_signed_and_in_the_apis_words(hook, refund, admin, settings):
    settings.HITL_URL = "http://127.0.0.1:8123"
    receiver = hook()
    run = refund(title="退款?", key="R-1").decide("edit", {"amount": 5})
    created, decided, done = events = send(receiver)
    assert [each["type"] for each in events] == ["approval.created", "approval.decided", "run.done"]
    assert (created["data"]["status"], created["data"]["run_key"]) == ("pending", "R-1")
    assert done["data"]["url"] == f"http://127.0.0.1:8123/runs/{run.id}"
    assert as_the_api_has_it(decided["data"], approvals.describe(admin, Approval.objects.get()))
    assert as_the_api_has_it(done["data"], runs.summarise(Run.objects.get()))
    assert len(set(receiver.ids)) == len(send(receiver)) == 3
    receiver.secret = new_secret()
    with pytest.raises(WebhookVerificationError):
        send(receiver)


def test_runs_that_fail_block_or_are_cancelled(hook, drive, refund, serve_graphs):
    def pay(state):
        raise RuntimeError("The bank is closed.")

    receiver = hook(events=["run.failed", "run.blocked", "run.cancelled"])
    drive(chain(pay))
    waiting = drive(asking("Pay?"))
    serve_graphs(under_test=chain(("renamed", lambda state: {"log": [interrupt("Pay?")]})))
    waiting.answer("yes")
    cancel_run(refund().id, reason="Not needed")
    failed, _, cancelled = events = send(receiver)
    assert [each["type"] for each in events] == receiver.endpoint.events
    assert "The bank is closed." in failed["data"]["error"]
    assert cancelled["data"]["error"] == "Not needed"


def test_only_active_endpoints_that_want_it_get_a_row(hook, refund):
    wanted = hook(workflows=["ask"])
    hook(workflows=["order_risk"]), hook(events=["run.done"]), hook(active=False)
    refund()
    assert Delivery.objects.get().endpoint == wanted.endpoint
    Endpoint.objects.update(active=False)
    assert send(wanted) == []


def test_with_no_endpoint_a_finished_run_costs_one_query(refund):
    run = Run.objects.get(pk=refund().id)
    with CaptureQueriesContext(connection) as queries:
        run_changed.send(Run, run=run, event="queued", actor=None, note="")
        assert len(queries) == 0
        run_changed.send(Run, run=run, event="done", actor=None, note="")
    assert len([each for each in queries if "delivery_" in each["sql"]]) == 1


def test_a_tool_result_is_never_sent(hook, drive):
    receiver = hook()
    payload = {"type": "tool_result", "name": "look", "args": {}, "result": "classified"}
    drive(asking(payload)).decide("edit", "classified, and shortened")
    assert len(send(receiver)) == 3
    assert "classified" not in str(receiver.requests)


def test_a_retry_waits_and_has_the_same_id_and_body(hook, refund):
    receiver = hook(status(503, "Later"))
    refund()
    send(receiver)
    row = Delivery.objects.get()
    assert (row.status, row.response_status, row.response_text) == ("pending", 503, "Later")
    assert (row.due_at - row.tried_at).total_seconds() >= retries.WAITS[0]
    receiver.answer = status(200)
    first, second = send(receiver)
    assert (first, receiver.ids) == (second, [row.webhook_id] * 2)
    assert Delivery.objects.values_list("status", "error").get() == ("sent", "")


def test_it_gives_up_in_the_end_and_old_rows_are_deleted(hook, refund):
    receiver = hook(status(500))
    refund()
    for _ in range(retries.MOST_ATTEMPTS + 1):
        send(receiver)
    tidy_outbox()
    assert (Delivery.objects.get().status, len(receiver.ids)) == ("failed", retries.MOST_ATTEMPTS)
    with later(days=33):
        tidy_outbox()
    assert not Delivery.objects.exists()


def test_redirects_proxies_and_netrc_are_not_used(hook, listen, refund, monkeypatch, tmp_path):
    elsewhere = listen()
    receiver = hook(status(307, location=elsewhere.url))
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login someone password something")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    for name in ("http_proxy", "all_proxy", "no_proxy"):
        for spelling in (name, name.upper()):
            monkeypatch.setenv(spelling, "" if name == "no_proxy" else elsewhere.url)
    refund()
    assert (len(send(receiver)), elsewhere.requests) == (1, [])
    assert "authorization" not in map(str.lower, receiver.requests[0][0])
    assert "Redirects are not followed" in Delivery.objects.get(status="pending").error


@pytest.mark.parametrize("answer", [hang, drip])
def test_an_attempt_has_an_overall_time_limit(hook, refund, settings, answer):
    settings.HITL_WEBHOOK_TIMEOUT_SECONDS = 0.3
    receiver = hook(answer)
    refund()
    send(receiver)
    assert Delivery.objects.get(status="pending").error == "No answer within 0.3 seconds."


def test_little_of_an_endless_answer_is_read(hook, refund):
    receiver = hook(flood)
    refund()
    send(receiver)
    assert len(Delivery.objects.get(status="sent").response_text) == MOST_BYTES_READ


def test_a_dead_and_a_hanging_receiver_delay_no_other(hook, refund, settings, eventually):
    settings.HITL_WEBHOOK_TIMEOUT_SECONDS = 600
    hanging, dead, good, closed = hook(hang), hook(), hook(), Port()
    Endpoint.objects.filter(pk=dead.endpoint.pk).update(url=f"http://127.0.0.1:{closed.number}/")
    try:
        for count in (1, 2, 3):
            refund()
            eventually(lambda n=count: sender.send_webhooks() or len(good.requests) == n)
            eventually(lambda: hanging.requests)
        assert len(hanging.requests) == 1
        eventually(dead.endpoint.deliveries.filter(error__startswith="ConnectError").exists)
    finally:
        hanging.released.set()
        for lane in sender._lanes.values():
            lane.join()
        closed.release()


def test_two_senders_send_each_row_once(hook):
    receiver = hook()
    rows = Delivery.objects.bulk_create(
        Delivery(endpoint=receiver.endpoint, event="run.done", body="{}") for _ in range(30)
    )
    twice_at_once(lambda: sender.drain(receiver.endpoint.pk))
    assert sorted(receiver.ids) == sorted(row.webhook_id for row in rows)


def test_a_lapsed_lease_is_taken_over_and_its_late_result_ignored(hook, refund):
    receiver = hook()
    refund()
    stalled = sender.claim(receiver.endpoint.pk)
    assert sender.claim(receiver.endpoint.pk) is None
    with later(minutes=1):
        sender.drain(receiver.endpoint.pk)
    sender.record(stalled, Result(None, "", "Too late."))
    assert (Delivery.objects.get().status, receiver.ids) == ("sent", [stalled.webhook_id])


def test_a_decision_is_announced_only_once_it_cannot_be_undone(hook, refund, admin):
    receiver = hook(events=["approval.decided"])
    item, cancelled = refund().item, refund()
    for each in (item, cancelled.item):
        decide(each.pk, admin, "approve", undo_seconds=600)
    undo(admin, item.pk)
    cancel_run(cancelled.id)
    decide(item.pk, admin, "reject", "No", undo_seconds=600)
    assert send(receiver) == []
    with later(seconds=601):
        fire_due()
    [event] = send(receiver)
    assert [each["action"] for each in event["data"]["decisions"]] == ["reject"]
