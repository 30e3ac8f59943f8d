"""Rows that wait for the end of their commit, and jobs that share one."""

import contextlib
import threading

import pytest
from django.db import IntegrityError, OperationalError, connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from approvals.models import AuditEntry
from approvals.orders import assessing
from approvals.services import decide
from tests.driving import chain
from tests.pages import ORDER
from workflows import signals
from workflows.db import commits, writes
from workflows.db import threads as db_threads
from workflows.engine import attempt
from workflows.engine.breakpoints import Breakpoints
from workflows.engine.commit import buffer, run_saver
from workflows.models import Checkpoint, Outline, Run

WAIT = 20


def stored():
    return sorted(Outline.objects.values_list("pk", flat=True))


def hand_over(name):
    commits.add([Outline(name, {})])


@pytest.fixture
def labels(monkeypatch, transactional_db):
    """Those of each transaction that has committed. A single statement is none."""
    made, commit = [], BaseDatabaseWrapper._commit

    def watched(db):
        commit(db)
        if (own := commits.under_way()) and own.labels != ["upkeep"]:
            made.append(own.labels)

    monkeypatch.setattr(BaseDatabaseWrapper, "_commit", watched)
    yield made
    db_threads.close()


@contextlib.contextmanager
def piling_up(monkeypatch):
    """Jobs that are submitted inside all wait together."""
    go = threading.Event()
    monkeypatch.setattr(db_threads, "HEAD_START_SECONDS", WAIT)
    db_threads.close()
    db_threads.submit(go.wait, WAIT)
    yield
    go.set()


def test_rows_wait_for_the_end_and_share_the_fate_of_their_savepoint(db):
    with commits.commit("start"):
        hand_over("kept")
        with contextlib.suppress(KeyError), transaction.atomic():
            hand_over("dropped")
            raise KeyError
        assert stored() == []
    assert stored() == ["kept"]
    with contextlib.suppress(KeyError), commits.commit("start"):
        hand_over("failed")
        raise KeyError
    with commits.commit("start"):
        hand_over("next")
    hand_over("outside")
    assert stored() == ["kept", "next", "outside"]


def test_an_action_inside_finds_the_earlier_rows_and_cannot_lose_them(db):
    with commits.commit("finish"):
        hand_over("outer")
        with contextlib.suppress(KeyError), transaction.atomic(), commits.commit("decide"):
            assert stored() == ["outer"]
            hand_over("inner")
            raise KeyError
    assert stored() == ["outer"]


def test_a_receiver_can_decide_the_item_that_has_just_opened(drive, admin):
    def approve(pause, **kwargs):
        decide(pause.approval.pk, admin, "approve")
        pause.refresh_from_db()

    signals.pause_opened.connect(approve)
    try:
        run = drive("order_risk", ORDER)
    finally:
        signals.pause_opened.disconnect(approve)
    assert run.status == "done"
    events = AuditEntry.objects.filter(run_id=run.id).values_list("event", flat=True)
    assert list(events[1:4]) == ["approval.created", "approval.voted", "approval.decided"]


def test_waiting_jobs_share_one_commit(labels, monkeypatch):
    with piling_up(monkeypatch):
        jobs = [db_threads.submit_sharing("judge", hand_over, name) for name in "abc"]
    assert [job.result(WAIT) for job in jobs] == [None] * 3
    assert (labels, stored()) == ([["judge"] * 3], list("abc"))


def test_a_job_that_fails_fails_alone(labels, monkeypatch):
    Outline.objects.create(pk="taken")
    with piling_up(monkeypatch):
        first, clash, last = (
            db_threads.submit_sharing("judge", hand_over, name) for name in ("a", "taken", "z")
        )
    assert isinstance(clash.exception(WAIT), IntegrityError)
    assert (first.result(WAIT), last.result(WAIT), stored()) == (None, None, ["a", "taken", "z"])


def test_a_locked_run_does_not_hold_up_the_others(labels, monkeypatch):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has one lock for all.")
    free, locked = (Run.objects.create() for _ in range(2))

    def rename(run):
        return writes.update(Run, {"pk": run.pk}, title="new")

    with transaction.atomic():
        Run.objects.lock(locked.pk)
        with piling_up(monkeypatch):
            quick, slow = (db_threads.submit_sharing("step", rename, r) for r in (free, locked))
        assert (quick.result(WAIT), slow.done()) == (1, False)
    assert slow.result(WAIT) == 1


def test_the_last_checkpoint_shares_the_commit_that_settles_the_run(labels, drive, monkeypatch):
    monkeypatch.setattr(attempt, "PROGRESS_SECONDS", 3600)
    monkeypatch.setattr(buffer, "LINGER_SECONDS", 3600)
    saved_in, write = [], buffer.commit_sql.write

    def watched(*what):
        saved_in.append(commits.under_way().labels[-1])
        return write(*what)

    monkeypatch.setattr(buffer.commit_sql, "write", watched)
    assert drive("order_risk", ORDER).decide("approve").status == "done"
    assert saved_in == ["step", "step", "finish", "step", "finish"]


def test_no_node_starts_from_a_checkpoint_that_was_taken_for_the_last(drive, monkeypatch):
    monkeypatch.setattr(attempt, "PROGRESS_SECONDS", 3600)
    monkeypatch.setattr(buffer, "LINGER_SECONDS", 3600)
    monkeypatch.setattr(run_saver, "leads_nowhere", lambda *given: True)

    def count(state):
        return {"log": [Checkpoint.objects.count()]}

    assert drive(chain(("first", count), ("second", count))).state["log"] == [2, 3]


@pytest.mark.parametrize("read", ["breakpoint", "verdict"])
def test_a_run_outlives_a_lost_connection_in_a_read(drive, monkeypatch, read):
    owner, name = (Breakpoints, "_past") if read == "breakpoint" else (assessing, "_assess")
    real, faults = getattr(owner, name), [OperationalError("server closed the connection")] * 2

    def flaky(*given):
        if faults:
            raise faults.pop()
        return real(*given)

    monkeypatch.setattr(owner, name, flaky)
    if read == "breakpoint":
        run = drive(chain(("pay", lambda state: {}), interrupt_before=["pay"])).decide("continue")
    else:
        run = drive("order_risk", ORDER).decide("approve")
    assert (run.status, faults) == ("done", [])
