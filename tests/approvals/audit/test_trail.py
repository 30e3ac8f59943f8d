"""What the trail holds, how tampering shows, and its exports."""

import csv
import io
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import pytest
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.utils import timezone

from approvals import audit
from approvals.audit import queries
from approvals.audit.verifying import CHANGED, UNCHECKED, Verification
from approvals.models import AuditEntry
from tests.api_client import ORDER, Api
from workflows.history.pruning import prunable, prune

pytestmark = pytest.mark.django_db(transaction=True)
only_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL refuses this")
COLUMNS = "at, actor, route, event, workflow, data, hash"


@pytest.fixture
def trail(transactional_db, monkeypatch):
    monkeypatch.setattr(queries, "BATCH_ROWS", 3)
    audit.append([audit.entry("run.started", data={"amount": n}) for n in range(1, 9)])


@pytest.fixture
def hitl_audit(capsysbinary):
    def run(*arguments):
        call_command("audit", *arguments)
        return capsysbinary.readouterr().out

    return run


def sql(*statements):
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement.replace("trail", AuditEntry._meta.db_table))


def findings():
    return [str(each) for each in Verification().findings()]


def shift(first, by):
    return [
        f"UPDATE trail SET number = number + 100 WHERE number >= {first}",
        f"UPDATE trail SET number = number - 100 + {by} WHERE number > 100",
    ]


def copy_of_2(number):
    return f"INSERT INTO trail (number, {COLUMNS}) SELECT {number}, {COLUMNS} FROM trail WHERE number = 2"  # noqa: E501


def change(assignment):
    return [f"UPDATE trail SET {assignment} WHERE number = 4"]


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        *(
            (change(assignment), [f"Entry 4: {CHANGED}."])
            for assignment in [
                "data = '{\"amount\":400}'",
                "actor = 'admin'",
                "at = '2020-01-01 00:00:00'",
                "hash = 'abc'",
            ]
        ),
        (change("data = '{'"), ["Entry 4: unreadable."]),
        (change("data = 'NaN'"), ["Entry 4: unreadable."]),
        (["DELETE FROM trail WHERE number = 1"], ["Entry 1: missing.", f"Entry 2: {UNCHECKED}."]),
        (
            ["DELETE FROM trail WHERE number IN (3, 4)"],
            ["Entries 3 to 4: missing.", f"Entry 5: {UNCHECKED}."],
        ),
        (shift(5, 10), ["Entries 15 to 18: renumbered by +10."]),
        (
            ["DELETE FROM trail WHERE number IN (3, 4)", *shift(5, -2)],
            [f"Entry 3: {CHANGED}.", "Entries 4 to 6: renumbered by -2."],
        ),
        (
            [*shift(5, 1), copy_of_2(5)],
            [f"Entry 5: {CHANGED}.", "Entry 5: inserted.", "Entries 6 to 9: renumbered by +1."],
        ),
        ([copy_of_2(9)], [f"Entry 9: {CHANGED}."]),
        ([copy_of_2(0)], ["Entry 0: followed by a stray entry, 0."]),
        *(
            pytest.param(change(assignment), ["Entry 4: unreadable."], marks=only_sqlite)
            for assignment in ["at = 'never'", "run_id = 'x'", "actor = CAST(x'ff' AS TEXT)"]
        ),
        pytest.param(
            [copy_of_2(2.5)], ["Entry 2: followed by a stray entry, 2.5."], marks=only_sqlite
        ),
    ],
)
def test_tampering_is_found_and_placed(trail, hitl_audit, statements, expected):
    assert findings() == []
    sql(*statements)
    assert findings() == expected
    assert hitl_audit("export", "--format", "jsonl").count(b"\n") == AuditEntry.objects.count()
    with pytest.raises(CommandError, match="not as it was written"):
        hitl_audit("verify")


@pytest.mark.parametrize("rewritten", [False, True])
def test_an_earlier_head_shows_a_cut_off_end_and_a_rewritten_chain(trail, hitl_audit, rewritten):
    head = re.search(r"Head: (\w+)", hitl_audit("verify").decode())[1]
    assert head == AuditEntry.objects.last().hash
    audit.record("run.done")
    assert b"that of entry 8" in hitl_audit("verify", "--head", head)
    sql("DELETE FROM trail WHERE number > 6")
    if rewritten:
        audit.append([audit.entry("run.started") for _ in range(3)])
    assert b"unbroken" in hitl_audit("verify")
    with pytest.raises(CommandError, match="not as it was written"):
        hitl_audit("verify", "--head", head)


def test_a_decision_stays_on_record_after_its_people_and_checkpoints_go(drive, reviewer):
    run = drive("order_risk", ORDER)
    item, answer = run.item, {"action": "reject", "value": "超出预算"}
    Api(reviewer).post(f"/approvals/{item.pk}/decisions", answer)
    run.work()
    reviewer.delete()
    assert list(prune(prunable(timezone.now()))) == [run.id]

    entries = {each.event: each for each in AuditEntry.objects.filter(approval_id=item.pk)}
    created, voted, _decided, consumed = entries.values()
    assert created.data["payload"] == item.pause.payload
    assert (voted.actor, voted.route, voted.data["value"]) == ("reviewer", "api", "超出预算")
    assert (consumed.event, consumed.route) == ("answer.consumed", "system")
    assert findings() == []


@pytest.mark.skipif(connection.vendor != "postgresql", reason="needs --postgres")
def test_simultaneous_appends_keep_one_chain():
    start = threading.Barrier(6, timeout=30)

    def write(_):
        start.wait()
        try:
            for number in range(15):
                with transaction.atomic():
                    audit.record("run.started")
                    transaction.set_rollback(number % 3 == 0)
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    assert (findings(), AuditEntry.objects.last().number) == ([], 60)


def test_the_manuals_own_check_passes_an_export_and_fails_a_changed_one(
    trail, hitl_audit, tmp_path, monkeypatch, capsysbinary
):
    audit.record("approval.voted", data={"comment": '同意\u2028\n\x00"', "value": 1e-07})
    manual = (Path(__file__).parents[3] / "docs/audit.md").read_text()
    script = re.search(r"```python\n(.*?)```", manual.partition("## Exporting")[2], re.DOTALL)[1]
    exported = hitl_audit("export", "--format", "jsonl")
    monkeypatch.chdir(tmp_path)
    Path("audit.jsonl").write_bytes(exported)
    exec(script, {})
    assert AuditEntry.objects.last().hash in capsysbinary.readouterr().out.decode()
    Path("audit.jsonl").write_bytes(exported.replace(b'"amount":4', b'"amount":5'))
    with pytest.raises(SystemExit, match="4"):
        exec(script, {})


def test_exports_take_whole_days_and_one_workflow(hitl_audit):
    for moment, workflow in [((1, 23, 59), "a"), ((2, 0), "a"), ((2, 23, 59), "b"), ((3, 0), "a")]:
        at = datetime(2030, 1, *moment, tzinfo=UTC)
        with mock.patch("django.utils.timezone.now", return_value=at):
            audit.record("policy.saved", workflow=workflow)

    def numbers(options):
        lines = hitl_audit("export", "--format", "jsonl", *options.split()).splitlines()
        return [json.loads(line)["number"] for line in lines]

    assert numbers("--since 2030-01-02 --until 2030-01-02") == [2, 3]
    assert numbers("--since 2030-01-02 --workflow a") == [2, 4]
    assert numbers("--since 0001-01-01 --until 9999-12-31") == [1, 2, 3, 4]
    for wrong in ("--since yesterday", "--since 2030-01-02 --until 2030-01-01"):
        with pytest.raises(CommandError, match="since"):
            numbers(wrong)


def test_csv_is_marked_as_utf8_and_holds_no_formula(hitl_audit, make_user):
    audit.record("approval.voted", make_user("@财务"), data={"action": "reject", "comment": "=1+1"})
    exported = hitl_audit("export")
    assert exported.startswith(b"\xef\xbb\xbfnumber,")
    (row,) = csv.DictReader(io.StringIO(exported.decode("utf-8-sig")))
    assert (row["actor"], row["action"], row["comment"]) == ("'@财务", "reject", "'=1+1")
    assert json.loads(row["data"])["comment"] == "=1+1"


def test_large_entries_are_read_a_few_at_a_time():
    audit.append([audit.entry("run.started", data={"input": "x" * 900_000}) for _ in range(7)])
    assert [len(batch) for batch in queries.batches(queries.select())] == [3, 3, 1]
