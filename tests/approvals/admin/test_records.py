"""The Django admin: who gets in, that it only reads, and its actions."""

import re

import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext
from langgraph.types import interrupt

from approvals.admin import actions, base
from approvals.models import AuditEntry, Decision
from approvals.services import decide
from tests.api_client import Api, everything_stored
from tests.driving import chain
from tests.html_forms import find_form
from tests.pages import ORDER, press, signed_in, words
from workflows.models import Checkpoint

RUNS = "/admin/workflows/run/"
CHECKPOINTS = "/admin/workflows/checkpoint/"
APPROVALS = "/admin/approvals/approval/"
DECISIONS = "/admin/approvals/decision/"
AUDIT = "/admin/approvals/auditentry/"
LISTS = [RUNS, CHECKPOINTS, APPROVALS, DECISIONS, AUDIT]


def fail_once_answered(state):
    raise RuntimeError(interrupt("Go on?"))


@pytest.fixture
def order(drive, reviewer):
    run = drive("order_risk", ORDER)
    decide(run.item.pk, reviewer, "approve")
    return run.work()


@pytest.fixture
def rows(order):
    ids = [order.id, Checkpoint.objects.last().pk, order.approvals.get().pk]
    ids += [Decision.objects.get().pk, AuditEntry.objects.last().pk]
    return [f"{page}{id}/" for page, id in zip(LISTS, ids, strict=True)]


def found(client, page, **query):
    return list(client.get(page, query).context["cl"].result_list)


def test_admins_and_auditors_read_everything_and_change_nothing(rows, admin, auditor):
    before = everything_stored()
    for client in map(signed_in, (admin, auditor)):
        for page in ["/admin/", *LISTS, *(f"{row}change/" for row in rows)]:
            assert client.get(page).status_code == 200, page
        changes = [f"{row}{verb}/" for row in rows for verb in ("change", "delete")]
        for page in [*changes, *(f"{each}add/" for each in LISTS)]:
            assert client.post(page, {"post": "yes"}).status_code == 403, page
        for page, row in zip(LISTS, rows, strict=True):
            chosen = {"_selected_action": row.split("/")[-2], "post": "yes"}
            client.post(page, {"action": "delete_selected", **chosen})
    assert everything_stored() == before


def test_staff_status_and_permissions_open_nothing(order, reviewer, auditor):
    for user in (reviewer, auditor):
        user.is_staff = True
        user.save()
        user.user_permissions.set(Permission.objects.all())
    client = signed_in(reviewer)
    own = [f"{RUNS}{order.id}/{page}" for page in ("history/", "history.json", "compare/")]
    accounts = [
        "/admin/auth/user/",
        f"/admin/auth/user/{reviewer.pk}/change/",
        "/admin/delivery/endpoint/",
    ]
    for page in ["/admin/", *LISTS, *own, *accounts]:
        assert client.get(page, follow=True).status_code == 403, page
    assert b"/admin/" not in client.get(f"/runs/{order.id}").content

    client = signed_in(auditor)
    assert [client.get(page).status_code for page in accounts] == [403] * 3
    assert b"/admin/auth/" not in client.get("/admin/").content
    assert client.post(f"/admin/auth/user/{reviewer.pk}/delete/", {"post": "y"}).status_code == 403


def test_each_list_is_searched_by_a_runs_id_and_filtered(order, drive, auditor):
    drive("order_risk", {"order_id": "OTHER", "amount": 60000}).decide("reject", "No.")
    client = signed_in(auditor)
    for page in LISTS:
        everything = found(client, page)
        assert 0 < len(found(client, page, q=str(order.id))) < len(everything)
        assert found(client, page, workflow="order_risk") == everything
        assert found(client, page, workflow="gone\0") == found(client, page, q="nothing") == []
        assert client.get(page, {"q": "a\0'%"}).status_code == 200
    assert [run.pk for run in found(client, RUNS, q="ord-001")] == [order.id]
    assert [each.action for each in found(client, DECISIONS, q="reviewer")] == ["approve"]
    item = order.approvals.get().pk
    assert {each.approval_id for each in found(client, AUDIT, q=str(item))} == {item}


def test_lists_read_no_large_column_and_count_no_whole_table(order, drive, admin, monkeypatch):
    client = signed_in(admin)

    def queries():
        with CaptureQueriesContext(connection) as captured:
            for page in LISTS:
                client.get(page)
        return [query["sql"] for query in captured]

    few = queries()
    drive("order_risk", ORDER).decide("approve")
    assert len(queries()) == len(few)
    assert all("LIMIT" in sql for sql in few if "COUNT(" in sql)
    for column in ("data", "state", "input", "payload", "value", "search", "traceback"):
        # A run's amount is looked for in a slice of its state and input.
        assert not [sql for sql in few if re.search(rf'\."{column}"(?!, 1, )', sql)]
    monkeypatch.setattr(base, "MOST_LISTED", 3)
    assert "Only the newest 3 are listed" in words(client.get(AUDIT))


def test_a_bulk_action_is_confirmed_and_reports_on_each_run(order, drive, admin, auditor):
    failed = drive(chain(fail_once_answered)).answer("yes")
    chosen = {"action": "ask_again", "_selected_action": [failed.id, order.id]}
    assert signed_in(auditor).post(RUNS, chosen | {"confirmed": "yes"}).status_code == 403
    client = signed_in(admin)
    page = client.post(RUNS, chosen)
    assert failed.status == "failed"

    report = words(press(client, page, "Ask again: 2 runs"))
    assert "Queued to ask again." in report
    assert "ORD-001 : Not changed. This run is done." in report
    entry = AuditEntry.objects.get(event="run.asked_again")
    assert (entry.actor, entry.route, failed.work().asking) == ("admin", "admin", ["Go on?"])


def test_one_run_is_retried_and_cancelled_from_its_page(drive, admin):
    run, client = drive(chain(fail_once_answered)).answer("yes"), signed_in(admin)
    press(client, press(client, client.get(f"{RUNS}{run.id}/change/"), "Retry…"), "Retry: 1 run")
    assert run.status == "queued"
    page = press(client, client.get(f"{RUNS}{run.id}/change/"), "Cancel…")
    assert "Say why" in words(press(client, page, "Cancel: 1 run"))
    press(client, page, "Cancel: 1 run", {"reason": "A duplicate."})
    assert (run.status, run.error) == ("cancelled", "A duplicate.")


def test_select_all_acts_only_on_the_runs_that_were_confirmed(drive, admin, monkeypatch):
    first, client = drive("order_risk", ORDER), signed_in(admin)
    everything = {"action": "cancel", "select_across": 1, "index": 0, "_selected_action": first.id}
    form = find_form(client.post(RUNS, everything), button="Cancel: 1 run")
    later = drive("order_risk", ORDER)
    client.post(form.action, form.submit({"reason": "No."}))
    assert (first.status, later.status) == ("cancelled", "waiting")
    monkeypatch.setattr(actions, "MOST_AT_ONCE", 1)
    assert "at most 1 runs" in words(client.post(RUNS, everything, follow=True))


def test_deleting_a_user_leaves_their_decisions_and_audit_entries(order, reviewer, admin):
    Api(reviewer)  # Gives the account a token, which goes with it.
    trail, client = list(AuditEntry.objects.values()), signed_in(admin)
    assert client.post(f"/admin/auth/user/{reviewer.pk}/delete/", {"post": "y"}).status_code == 302
    assert list(Decision.objects.values_list("user", "by")) == [(None, "reviewer")]
    assert list(AuditEntry.objects.values())[: len(trail)] == trail
    assert "Approved by reviewer" in words(client.get(f"{RUNS}{order.id}/history/"))
