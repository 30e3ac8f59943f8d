"""An auditor who knows only an order's number traces it, and verifies the trail."""

import json
from html import unescape
from uuid import uuid4

import pytest
from django.db import connection

from approvals import audit
from approvals.models import AuditEntry
from approvals.policies.editing import save_policy
from approvals.services import decide
from approvals.views import audit as views
from tests.pages import ORDER, signed_in, words

TABLE = AuditEntry._meta.db_table


@pytest.fixture
def client(auditor):
    return signed_in(auditor)


def runs_found(client, **query):
    lines = client.get("/audit/export", {"format": "jsonl", **query}).getvalue().splitlines()
    return {json.loads(line)["run"] for line in lines}


def tamper(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)


def test_entries_are_found_by_a_runs_key_title_or_id(drive, client):
    keys = ["1001", "10011", "华东订单", str(uuid4())]
    ids = [str(drive("order_risk", ORDER, key=key).id) for key in keys]
    for key, run in zip(keys, ids, strict=True):
        assert runs_found(client, run=key) == runs_found(client, run=run) == {run}
        listed = client.get("/admin/approvals/auditentry/", {"q": key}).context["cl"].result_list
        assert {str(each.run_id) for each in listed} == {run}
    assert runs_found(client, run="华东") == {ids[2]}
    assert "No entry matches" in words(client.get("/audit", {"run": "unknown"}))


def test_a_workflow_is_found_by_the_label_that_the_list_shows(drive, client):
    run = drive("order_risk", ORDER)
    assert runs_found(client, workflow="Order risk") == {str(run.id)}


@pytest.mark.parametrize("action", ["reject", "approve"])
def test_history_explains_a_lone_rejection_and_links_with_the_trail(
    drive, client, reviewer, action
):
    save_policy("Two", {"workflow": "order_risk", "groups": ["Reviewers"], "approvals_needed": 2})
    run = drive("order_risk", ORDER)
    decide(run.item.pk, reviewer, action, "Too much" if action == "reject" else None)
    history = f"/admin/workflows/run/{run.id}/history/"
    page = unescape(client.get(history).text)
    assert ("One rejection is enough" in page) == (action == "reject")
    policies = "/audit?about=policies&workflow=order_risk"
    assert f'href="{policies}"' in page
    assert "Policy saved Two" in words(client.get(policies))
    assert f'href="/audit?run={run.id}"' in page
    entry = AuditEntry.objects.filter(run_id=run.id).last()
    assert f'href="{history}"' in client.get(f"/audit/{entry.number}").text


def test_the_page_verifies_the_trail_against_an_earlier_head(client):
    audit.append([audit.entry("run.started") for _ in range(3)])
    last = AuditEntry.objects.last()
    assert "unbroken" not in words(client.get("/audit/verify"))
    assert client.get("/audit/verify?head=abc").status_code == 422
    text = words(client.get("/audit/verify", {"head": last.hash.upper()}))
    assert f"unbroken. Every stored decision matches it. Entries checked: {last.number} " in text
    assert f"that of entry {last.number}. Head: {last.hash}" in text

    tamper(f"DELETE FROM {TABLE} WHERE number = {last.number}")
    text = words(client.get("/audit/verify", {"head": last.hash}))
    assert "the end was cut off, or the chain was rewritten" in text
    assert "unbroken" not in text


def test_the_page_names_altered_entries_and_says_when_there_are_more(client, monkeypatch):
    audit.append([audit.entry("run.started") for _ in range(5)])
    tamper(f"UPDATE {TABLE} SET actor = 'other' WHERE number IN (2, 4)")
    text = words(client.get("/audit/verify?head="))
    assert "Entry 2: changed" in text
    assert "Entry 4: changed" in text
    assert "unbroken" not in text
    assert "There is more" not in text
    monkeypatch.setattr(views, "MOST_FINDINGS", 1)
    assert "There is more" in words(client.get("/audit/verify?head="))
