"""The overview's figures, and the Audit page."""

import json
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from typing import get_args
from unittest import mock

import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.test import AsyncClient, Client

from approvals import audit
from approvals.audit import queries
from approvals.display import charts
from approvals.inbox import statistics
from approvals.inbox.events import Event
from approvals.inbox.statistics import Figures, Overview
from approvals.models import Approval, AuditEntry
from approvals.policies.editing import save_policy
from approvals.runs.timeline.labels import RUN_EVENTS
from approvals.services import decide
from tests.pages import ORDER, asking, signed_in, words

NOW = datetime(2030, 1, 10, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)
REFUND = {"title": "Refund?", "details": {"amount": 5}, "editable": ["amount"]}


def at(moment):
    return mock.patch("django.utils.timezone.now", return_value=moment)


def backdate(item, closed=None, *, hours, **more):
    opened = (closed or NOW) - hours * HOUR
    Approval.objects.filter(pk=item.pk).update(created_at=opened, closed_at=closed, **more)


@pytest.fixture
def week(drive, admin, make_user):
    """Four refunds and an open question decided this week, one before it, and three orders."""
    first = datetime(2030, 1, 4, tzinfo=UTC)
    for answer, closed, hours in [
        (["approve"], first - timedelta(0, 1), 500),
        (["approve"], first, 1),
        (["approve"], NOW, 2),
        (["reject"], NOW, 10),
    ]:
        item = drive("ask", REFUND).item
        decide(item.pk, admin, *answer)
        backdate(item, closed, hours=hours)
    save_policy("two", {"workflow": "ask", "groups": ["finance"], "approvals_needed": 2})
    item = drive("ask", REFUND).item
    decide(item.pk, admin, "edit", {"amount": 4})
    decide(item.pk, make_user("finance", "finance"), "approve", version=2)
    backdate(item, NOW, hours=4)
    item = drive(asking("Go on?")).item
    decide(item.pk, admin, "yes")
    backdate(item, NOW - HOUR, hours=7)
    for hours, due in [(0.5, None), (1, NOW + HOUR), (200, NOW)]:
        backdate(drive("order_risk", ORDER).item, hours=hours, due_at=due)


def test_the_figures_are_exact(week, admin, reviewer, outsider, django_assert_num_queries):
    with at(NOW), django_assert_num_queries(2):
        found = Overview(Approval.objects.all(), 7)
    total, ask = found.total, found.workflows["ask"]
    assert (total.waiting, total.overdue, total.oldest) == (3, 1, 200 * HOUR)
    assert found.ages == [1, 1, 0, 0, 0, 1]
    assert {day: counts for day, counts in found.days.items() if counts} == {
        date(2030, 1, 4): {"approved": 1},
        date(2030, 1, 10): {"approved": 1, "edited": 1, "rejected": 1, "other": 1},
    }
    assert (found.per_day, total.approval_rate, total.median) == (5 / 7, 0.75, 4 * HOUR)
    assert (ask.decided, ask.median, ask.p95) == (4, 3 * HOUR, 10 * HOUR)
    assert found.workflows["under_test"].approval_rate is None

    with at(NOW):
        pages = [words(signed_in(u).get("/overview?days=7")) for u in (admin, reviewer, outsider)]
        assert "6 in all" in words(signed_in(admin).get("/overview?days=nonsense"))
    assert "Ask 0 0 — 4 75% 3.0 h 10.0 h" in pages[0]
    assert "Ask 0 0 — 3 67% 2.0 h 10.0 h" in pages[1]
    assert "Waiting now 0 Decisions a day 0.0 0 in all Approval rate —" in pages[2]

    with at(NOW), mock.patch.object(statistics, "MOST_DECISIONS", 4):
        page = words(signed_in(admin).get("/overview"))
    assert "Only the latest 4 decisions are counted, those since 10 Jan, 11:00" in page
    assert "Decisions a day 4.0" in page


@pytest.mark.parametrize(("count", "rank"), [(1, 1), (19, 19), (20, 19), (21, 20), (100, 95)])
def test_the_95th_percentile_is_by_nearest_rank(count, rank):
    assert Figures(waits=[n * HOUR for n in range(count, 0, -1)]).p95 == rank * HOUR


def test_one_rejection_in_a_thousand_is_not_rounded_away():
    assert charts.rate(Figures(outcomes=Counter(approved=999, rejected=1))) == "99%"


def test_columns_are_stacked_to_scale():
    (column,) = charts.daily({NOW.date(): Counter(approved=4, rejected=2)})["columns"]
    assert [part[2:] for part in column["parts"]] == [
        (4, "50.000%", "50.000%"),
        (2, "25.000%", "25.000%"),
    ]


def test_the_audit_pages_are_for_admins_and_auditors(admin, auditor, reviewer, requester):
    audit.record("run.started")
    clients = [Client(), *map(signed_in, (requester, reviewer, auditor, admin))]
    for url in ("/audit", "/audit/1", "/audit/export"):
        assert [each.get(url).status_code for each in clients] == [302, 403, 403, 200, 200]
    linked = ['href="/audit"' in each.get("/overview").text for each in clients[1:]]
    assert linked == [False, False, True, True]


def test_the_audit_page_filters_its_list_and_its_export_alike(drive, reviewer, auditor):
    drive("ask", REFUND)
    item = drive("order_risk", ORDER, key="ORD-001").item
    decide(item.pk, reviewer, "reject", "<b>超出预算</b>")
    client, query = signed_in(auditor), "?about=answers&actor=reviewer&workflow=order_risk"
    page = client.get(f"/audit{query}")
    assert "Answered reject · <b>超出预算</b> ORD-001 reviewer" in words(page)
    assert "Order risk ORD-001" in words(page)
    assert "Run started" not in words(page)
    lines = client.get(f"/audit/export{query}&format=jsonl").getvalue().splitlines()
    assert [json.loads(line)["event"] for line in lines] == ["approval.voted", "approval.decided"]
    number = json.loads(lines[0])["number"]
    assert "<b>超出预算</b>" in words(client.get(f"/audit/{number}"))

    for bad in ("since=soon", "since=2030-01-02&until=2030-01-01", "actor=%00", "run=%00"):
        for url in ("/audit", "/audit/export"):
            assert client.get(f"{url}?{bad}").status_code == 422
    assert client.get(f"/audit/{10**30}").status_code == 404
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE {AuditEntry._meta.db_table} SET data = '{{' WHERE number = 1")
    for url in ("/audit", "/audit/1"):
        assert "This entry cannot be read" in words(client.get(url))


def test_every_event_is_put_into_words_and_can_be_filtered_by(auditor):
    known = [
        *RUN_EVENTS,
        *(f"approval.{each}" for each in get_args(Event)),
        *(f"webhook.{each}" for each in ("created", "changed", "deleted", "resent")),
        "token.created",
    ]
    client = signed_in(auditor)
    filters = client.get("/admin/approvals/auditentry/").text
    assert [each for each in known if f"?event={each}" not in filters] == []
    audit.append([audit.entry(each) for each in known])
    text = words(client.get("/audit"))
    assert "Webhooks resent" in text
    assert [each for each in known if each in text] == []


def test_under_asgi_an_export_is_read_only_as_it_is_sent(auditor, monkeypatch):
    audit.append([audit.entry("run.started") for _ in range(5)])
    monkeypatch.setattr(queries, "BATCH_ROWS", 2)
    monkeypatch.setattr(queries, "load", load := mock.Mock(wraps=queries.load))
    client = AsyncClient()
    client.force_login(auditor)

    async def download():
        response = await client.get("/audit/export?format=jsonl")
        return [(chunk.count(b"\n"), load.call_count) async for chunk in response]

    assert async_to_sync(download)() == [(2, 1), (2, 2), (1, 3)]
