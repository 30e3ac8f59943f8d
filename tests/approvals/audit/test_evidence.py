"""What acts and what is shown must match the trail."""

import contextlib
import json
import re
import sqlite3
from pathlib import Path

import psycopg
import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from approvals.audit.matching import all_mismatches
from approvals.inbox.undo import undo
from approvals.models import Approval, AuditEntry, Decision
from approvals.policies.editing import save_policy
from tests.approvals.policies.voting import vote
from tests.pages import asking, press, signed_in, words
from workflows.checkpoints.codec import encode
from workflows.errors import Conflict
from workflows.models import Pause

ORDER = {"order_id": "A-1", "amount": "50000"}


def sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)


def history(user, run, page="history/"):
    return signed_in(user).get(f"/admin/workflows/run/{run.id}/{page}")


@pytest.fixture
def two_must_agree(serve_graphs, transactional_db):
    serve_graphs(graph=asking("How much?"))
    for name in ("order_risk", "graph"):
        save_policy(name, {"workflow": name, "groups": ["Reviewers"], "approvals_needed": 2})


@pytest.fixture
def rejected(drive, reviewer):
    run = drive("order_risk", ORDER, key="订单-1")
    vote(run.item, reviewer, "reject", "<b>No</b></script>", comment="Rang them")
    return run.work()


TAMPERING = {
    "by, action": lambda other: Decision.objects.update(by=other.username, action="approve"),
    "account": lambda other: Decision.objects.update(user=other),
    "value": lambda other: Decision.objects.update(value="Other"),
    "comment": lambda other: Decision.objects.update(comment=""),
    "tone, label": lambda other: Decision.objects.update(tone="approve", label="Approve"),
    "in: void": lambda other: Decision.objects.update(void=True),
    "in: at": lambda other: Decision.objects.update(at="2020-01-01T00:00Z"),
    "decision of entry 3 is gone": lambda other: Decision.objects.all().delete(),
    "item of entry 2 is gone": lambda other: Approval.objects.all().delete(),
    "not the one that was voted for": lambda other: Approval.objects.update(
        proposal={"action": "approve"}
    ),
    "question differs": lambda other: Pause.objects.update(payload={"amount": "5"}),
    "shows as decided": lambda other: Pause.objects.update(answer=encode("approve")),
    "rules are not those": lambda other: Approval.objects.update(frozen_rules=[]),
    "differs from entry 2": lambda other: Approval.objects.update(title="Order A-2"),
    "in: counted": lambda other: Decision.objects.update(counted=[{"name": "Board"}]),
    "cannot be read": lambda other: sql("UPDATE approvals_decision SET value = '{'"),
}


@pytest.mark.parametrize("said", TAMPERING)
def test_a_changed_row_fails_verification_and_history_says_so(
    rejected, reviewer2, auditor, said, capsys
):
    call_command("audit", "verify")
    TAMPERING[said](reviewer2)
    with pytest.raises(CommandError, match="not as the audit trail recorded"):
        call_command("audit", "verify")
    assert said in capsys.readouterr().out
    assert said in words(history(auditor, rejected))
    assert said in words(signed_in(auditor).get("/audit/verify?head="))


def test_one_person_cannot_meet_a_two_person_policy(two_must_agree, drive, reviewer, reviewer2):
    run = drive("order_risk", ORDER)
    vote(run.item, reviewer)
    Decision.objects.update(user=reviewer2, by=reviewer2.username)
    assert vote(run.item, reviewer).is_pending
    assert Decision.objects.first().idle == "unbacked"
    assert not vote(run.item, reviewer2).is_pending


@pytest.mark.parametrize("change", [{"needed": 1}, {"groups": [[1, "Others"], [2, "More"]]}])
def test_an_item_whose_rules_were_changed_cannot_be_decided(two_must_agree, drive, admin, change):
    item = drive("order_risk", ORDER).item
    Approval.objects.update(frozen_rules=[item.frozen_rules[0] | change])
    with pytest.raises(Conflict, match="not as the audit trail recorded it"):
        vote(item, admin)
    assert "rules are not those" in str(list(all_mismatches()))


@pytest.mark.parametrize("how", ["inserted", "brought back", "answer changed"])
def test_a_vote_counts_only_as_the_trail_has_it(
    two_must_agree, drive, reviewer, reviewer2, admin, how
):
    item = drive("graph").item
    vote(item, reviewer, "reply", "5")
    if how == "answer changed":
        Approval.objects.update(proposal={"action": "reply", "value": "5000"})
    else:
        vote(item, admin, "reply", "6")
        undo(admin, item.pk)
        assert list(all_mismatches()) == []
        Approval.objects.update(proposal={"action": "reply", "value": "6"})
        forged = Decision.objects.last()
        forged.pk, forged.void = None if how == "inserted" else forged.pk, False
        forged.save()
    assert vote(item, reviewer2).is_pending


@pytest.mark.parametrize("damage", ["data = '{'", "data = '[1]'", "actor = 'other'"])
def test_a_damaged_entry_spoils_no_page_or_export(rejected, auditor, damage):
    sql(f"UPDATE approvals_auditentry SET {damage} WHERE event = 'run.started'")
    sql("UPDATE approvals_decision SET value = '{'")
    assert "do not match their hashes: 1." in words(history(auditor, rejected))
    exported = json.loads(history(auditor, rejected, "history.json").getvalue())
    assert len(exported["audit"]) == AuditEntry.objects.count()
    assert exported["decisions"][0]["unreadable"] is True
    file = signed_in(auditor).post(f"/audit/evidence/{rejected.id}").getvalue().decode()
    assert "These entries do not match their hashes: 1." in file


def test_a_runs_evidence_is_one_file_that_can_be_checked(
    rejected, auditor, reviewer, tmp_path, monkeypatch, capsys
):
    assert signed_in(reviewer).post(f"/audit/evidence/{rejected.id}").status_code == 403
    page = history(auditor, rejected)
    text = press(page.client, page, "Download evidence").getvalue().decode()
    for said in (
        "订单-1",
        "reviewer",
        "<b>No</b></script> · Rang them",
        "each entry matched its hash",
    ):
        assert said in words(text)
    assert ("<b>" in text, text.count("</script>")) == (False, 1)

    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[3] / "docs/audit.md").read_text()
    [check] = [
        each for each in re.findall("```python\n(.*?)```", manual, re.DOTALL) if "evidence" in each
    ]
    (file := tmp_path / "evidence.html").write_bytes(text.encode())
    exec(check, {})
    call_command("audit", "verify", "--evidence", file)
    assert "is as it was exported" in capsys.readouterr().out

    file.write_bytes(text.replace("Rang them", "Met them").encode())
    with pytest.raises(CommandError, match="was altered"):
        call_command("audit", "verify", "--evidence", file)
    with pytest.raises(SystemExit):
        exec(check, {})


def test_the_csv_names_each_entrys_run_by_its_key(rejected, auditor):
    lines = signed_in(auditor).get("/audit/export?format=csv").getvalue().decode().splitlines()
    assert [line.rpartition(",")[2] for line in lines[:3]] == ["key", "订单-1", "订单-1"]


def test_the_database_itself_refuses_to_change_the_trail(desk):
    desk.hitl("start", "order_risk", "--input", json.dumps(ORDER), "--key", "A-1", check=True)
    if desk.postgres:
        database = psycopg.connect(desk.env["HITL_DATABASE_URL"], autocommit=True)
        third, drop = "TRUNCATE {0}", "DROP TRIGGER hitl_audit_guard_update ON approvals_auditentry"
    else:
        database = sqlite3.connect(desk.data_dir / "hitl.sqlite3", isolation_level=None)
        third, drop = (
            "REPLACE INTO {0} SELECT * FROM {0}",
            "DROP TRIGGER hitl_audit_guard_update",
        )
    with contextlib.closing(database):
        database.execute(drop)
        assert "triggers" in desk.hitl("audit", "verify", check=True).stderr
        desk.hitl("migrate", check=True)
        for statement in ("UPDATE {0} SET actor = 'x'", "DELETE FROM {0}", third):
            with pytest.raises((sqlite3.Error, psycopg.Error), match="can only be added to"):
                database.execute(statement.format("approvals_auditentry"))
    assert "Evidence of A-1" in desk.hitl("audit", "evidence", "A-1", check=True).stdout
