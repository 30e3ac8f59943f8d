"""The connections that a worker's database threads keep."""

import threading

import pytest
from django.db import connection, transaction

from tests.support import eventually
from tests.support.postgres import Pooler
from workflows.db import commits, statements
from workflows.db import threads as db_threads
from workflows.models import Run

pytestmark = pytest.mark.skipif(connection.vendor != "postgresql", reason="Runs with --postgres.")


@pytest.fixture(autouse=True)
def threads(transactional_db):
    yield
    db_threads.close()


def test_a_worker_frozen_inside_a_transaction_loses_its_locks_and_its_writes(settings):
    settings.HITL_LEASE_SECONDS = 0.5
    run = Run.objects.create(workflow="any")
    locked, thawed = threading.Event(), threading.Event()

    @commits.leased("upkeep")
    def freeze():
        Run.objects.filter(pk=run.pk).update(error="stale")
        locked.set()
        thawed.wait(60)

    frozen = db_threads.submit(freeze)
    try:
        assert locked.wait(60)
        Run.objects.filter(pk=run.pk).update(title="taken over")
        assert not frozen.done()
    finally:
        thawed.set()
    assert isinstance(frozen.exception(), db_threads.UNREACHABLE)
    assert Run.objects.values_list("title", "error").get() == ("taken over", "")


def test_connections_that_ended_while_idle_fail_no_job():
    together = threading.Barrier(db_threads.POSTGRES_THREADS)

    def backend():
        together.wait(60)
        Run.objects.exists()
        return connection.connection.info.backend_pid

    def on_every_thread():
        jobs = [db_threads.submit(backend) for _ in range(db_threads.POSTGRES_THREADS)]
        return [job.result() for job in jobs]

    def still_there(pids):
        cursor.execute("SELECT 1 FROM pg_stat_activity WHERE pid = ANY(%s)", [pids])
        return cursor.fetchall()

    ended = on_every_thread()
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_terminate_backend(pid) FROM unnest(%s::int[]) pid", [ended])
        eventually(lambda: not still_there(ended))
    assert not set(on_every_thread()) & set(ended)


def test_a_plan_made_for_a_small_table_is_not_kept_for_a_large_one(monkeypatch):
    run = Run.objects.create(workflow="any")
    connection.cursor().execute("VACUUM FULL ANALYZE workflows_run")

    @transaction.atomic
    def whole_table_reads():
        count = "SELECT pg_stat_get_xact_numscans('workflows_run'::regclass)"
        (before,) = connection.cursor().execute(count).fetchone()
        Run.objects.lock(run.pk)
        return connection.cursor().execute(count).fetchone()[0] - before

    assert [whole_table_reads() for _ in range(10)][-1] == 1
    Run.objects.bulk_create(Run(workflow="any") for _ in range(1000))
    monkeypatch.setattr(statements, "KEEP_SECONDS", 0)
    assert whole_table_reads() == 0


CYCLES = """
from approvals.models import Approval
from approvals.services import decide
from workflows.engine.serve import work_until_idle
from workflows.models import Run
from workflows.runs.start import start_run

for number in range(10):
    start_run("order_risk", {"order_id": number, "amount": "50000"})
work_until_idle()
for item in Approval.objects.all():
    decide(item.pk, None, "approve")
work_until_idle()
print(*Run.objects.values_list("status", flat=True))
"""


def test_runs_go_through_a_transaction_pooler(desk, require):
    with require(), Pooler(desk.postgres) as pooler:
        desk.env["HITL_DATABASE_URL"] = pooler.through(desk.env["HITL_DATABASE_URL"])
        assert desk.python(CYCLES).split() == ["done"] * 10
