"""No row starts twice, whatever the file's name, key or uploader."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from django.db import connection
from pydantic import BaseModel

from approvals.models import Approval, AuditEntry
from approvals.services import decide
from tests.driving import chain
from tests.workflows.imports.reading import confirmed, imported, read, workbook
from workflows.checkpoints.packing import seal
from workflows.graphs.loading import LoadError
from workflows.graphs.workflow import Workflow
from workflows.imports import start as import_start
from workflows.imports import stop
from workflows.models import Batch, Run
from workflows.runs.control import cancel_run
from workflows.runs.start import start_run

pytestmark = pytest.mark.django_db(transaction=True)

ORDERS = "order_id,amount,ref\nA,5.50,r1\nB,6,r2\n"


class Parcel(BaseModel):
    order_id: str
    amount: float
    ref: str = ""


@pytest.fixture
def keyless(serve_graphs):
    serve_graphs(parcel=chain(("pack", lambda state: {}), state=Parcel))
    return "parcel"


def many(count):
    return "order_id,amount\n" + "".join(f"{number},1\n" for number in range(count))


@pytest.mark.parametrize("has_key", [True, False])
@pytest.mark.parametrize("keys", [*itertools.product([None, "order_id", "ref"], repeat=2)], ids=str)
def test_the_same_rows_start_once_under_any_keys(keys, has_key, request, requester, admin):
    workflow = "order_risk" if has_key else request.getfixturevalue("keyless")
    assert imported(ORDERS, requester, workflow=workflow, key=keys[0]) == {"new": 2}
    overlapping = "Ref;Amount;Order ID\nr3;1;C\nr2;6,00;B\nr1;5,5;A\n"
    assert imported(overlapping, admin, workflow=workflow, key=keys[1]) == {"new": 1, "repeated": 2}
    assert Run.objects.count() == 3


def test_rows_are_known_in_another_format():
    imported(ORDERS)
    rows = [["order_id", "amount", "ref", "currency"], ["A", 5.5, "r1", "CNY"]]
    assert imported(workbook(a=rows)) == {"repeated": 1}
    assert imported('{"order_id": "B", "amount": 6.0, "ref": "r2"}') == {"repeated": 1}


def test_an_order_that_came_by_other_means_is_known_by_its_natural_key():
    start_run("order_risk", {"order_id": "A", "amount": "5.5", "ref": "r1"})
    start_run("order_risk", {"order_id": "B", "amount": 7}, key="anything")
    assert imported(ORDERS) == {"repeated": 1, "changed": 1}
    assert Run.objects.count() == 2


def test_without_a_key_rows_that_are_alike_are_counted(keyless):
    twice = "order_id,amount\nA,1\nA,1\n"
    assert "The same as an earlier row, and started as well: row 3." in read(twice, keyless).notes
    assert imported(twice, workflow=keyless) == {"new": 2}
    assert imported(twice + "A,1\n", workflow=keyless) == {"new": 1, "repeated": 2}


def test_a_natural_key_may_be_declared_beside_the_graphs_path():
    entry = {"path": "hitl_site.examples.feedback:graph", "natural_key": "idea"}
    assert Workflow.load("f", entry, None).natural_key == "idea"
    with pytest.raises(LoadError, match="no field of its input"):
        Workflow.load("f", entry | {"natural_key": "nope"}, None)


def test_an_order_that_starts_after_the_check_is_skipped():
    batch = confirmed(file := read(ORDERS))
    start_run("order_risk", {"order_id": "A", "amount": 1}, key="A")
    assert import_start.start_rows(batch, file.rows) == {"new": 1, "changed": 1}


def test_imports_that_race_start_each_order_once(requester, admin):
    text = "order_id,amount,ref\n" + "".join(f"{n},1,r{n}\n" for n in range(300))
    files = [read(text), read(text, key="ref")]
    batches = [confirmed(*each) for each in zip(files, [requester, admin], strict=True)]

    def start(batch, file):
        try:
            return import_start.start_rows(batch, file.rows)["new"]
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as threads:
        assert sum(threads.map(start, batches, files)) == Run.objects.count() == 300


def test_on_sqlite_an_import_leaves_the_write_lock_free_between_chunks(monkeypatch):
    gaps = []

    def sleep(seconds):
        gaps.append((Run.objects.count(), seconds > 0.1, connection.in_atomic_block))

    monkeypatch.setattr(import_start, "time", SimpleNamespace(sleep=sleep))
    imported(many(450))
    assert gaps == [(200, True, False), (400, True, False)] * (connection.vendor == "sqlite")


@pytest.mark.parametrize("key", [None, "order_id"])
def test_an_import_that_was_cut_off_goes_on_with_no_duplicates(key):
    def cut_off(count):
        raise KeyboardInterrupt

    file = read(many(250), key=key)
    with pytest.raises(KeyboardInterrupt):
        import_start.start_rows(confirmed(file), file.rows, cut_off)
    assert imported(many(250), key=key) == {"new": 50, "repeated": 200}
    assert imported(many(250), key=key, again=True)["new"] == (0 if key else 250)


def test_a_file_that_release_0_1_0_kept_starts_only_what_is_new():
    start_run("order_risk", {"order_id": "A", "amount": "1"})
    rows = [
        [2, None, {"order_id": "A", "amount": "1"}],
        [3, None, {"order_id": "B", "amount": "1"}],
    ]
    stored = seal(json.dumps(rows).encode())
    import_start.confirm(Batch.objects.create(workflow="order_risk", total=2, rows=stored))
    import_start.start_confirmed_uploads()
    assert sorted(Run.objects.values_list("title", flat=True)) == ["A", "B"]


def test_a_stopped_import_starts_no_more_and_what_had_begun_goes_on(work, admin, reviewer):
    held = read("order_id,amount\nBIG,50000\n" + many(250).partition("\n")[2])
    batch = confirmed(held)

    def stop_now(count):
        if Run.objects.filter(key="BIG", status="queued").update(delayed=False):
            work()
            assert stop.stop(batch, admin)

    assert import_start.start_rows(batch, held.rows, stop_now) == {"new": 200}
    decide(Approval.objects.get().pk, reviewer, "approve")
    work()
    stop.cancel_held_runs()
    statuses = dict(Run.objects.values_list("key", "status"))
    assert (statuses.pop("BIG"), set(statuses.values())) == ("done", {"cancelled"})
    assert AuditEntry.objects.filter(event="run.cancelled", actor="admin").count() == 199
    assert not stop.stop(batch, admin)

    assert imported(many(250), resend=True) == {"resent": 199, "new": 51}


def test_only_a_cancelled_order_or_a_corrected_rejected_one_is_sent_again(work, reviewer):
    orders = "order_id,amount\nYES,{0}\nNO,{0}\nOFF,50000\nWAITS,{0}\n"
    imported(orders.format(50000))
    work()
    first = {run.key: run for run in Run.objects.all()}
    decide(first["YES"].approvals.get().pk, reviewer, "approve")
    decide(first["NO"].approvals.get().pk, reviewer, "reject", "Too much")
    cancel_run(first["OFF"].pk)
    work()
    assert imported(orders.format(40000)) == {"changed": 3, "repeated": 1}
    assert imported(orders.format(50000), resend=True) == {"repeated": 3, "resent": 1}
    assert imported(orders.format(40000), resend=True) == {"changed": 2, "repeated": 1, "resent": 1}
    assert imported(orders.format(40000), resend=True) == {"changed": 2, "repeated": 2}

    again = first["NO"].replaced_by
    assert (again.input["amount"], Run.objects.count()) == ("40000", 6)
    started = AuditEntry.objects.get(event="run.started", run_id=again.pk)
    assert started.data["replaces"] == str(first["NO"].pk)


def test_an_order_is_the_same_with_a_point_in_its_id_or_when_combined():
    imported("order_id,amount\n17,5\n")
    assert imported("order_id,amount\n17.0,5\n") == {"repeated": 1}
    assert imported("order_id,amount\n17,5\n", combine=True) == {"repeated": 1}


def test_a_stopped_imports_rows_can_be_sent_again_before_they_are_all_cancelled(work):
    imported(ORDERS)
    stop.stop(Batch.objects.get(), None)
    assert imported(ORDERS, resend=True) == {"resent": 2}
    work()
    stop.cancel_held_runs()
    assert sorted(Run.objects.values_list("status", flat=True)) == ["cancelled"] * 2 + ["done"] * 2
