"""The connections that a worker's database threads keep."""

import threading

import pytest
from django.db import connection

from tests.support import eventually
from workflows import database
from workflows.models import Run

pytestmark = pytest.mark.skipif(connection.vendor != "postgresql", reason="Runs with --postgres.")


@pytest.fixture(autouse=True)
def threads(transactional_db):
    yield
    database.close()


def test_a_worker_frozen_inside_a_transaction_loses_its_locks_and_its_writes(settings):
    settings.HITL_LEASE_SECONDS = 0.5
    run = Run.objects.create(workflow="any")
    locked, thawed = threading.Event(), threading.Event()

    @database.leased_transaction()
    def freeze():
        Run.objects.filter(pk=run.pk).update(error="stale")
        locked.set()
        thawed.wait(60)

    frozen = database.submit(freeze)
    try:
        assert locked.wait(60)
        Run.objects.filter(pk=run.pk).update(title="taken over")
        assert not frozen.done()
    finally:
        thawed.set()
    assert isinstance(frozen.exception(), database.UNREACHABLE)
    assert Run.objects.values_list("title", "error").get() == ("taken over", "")


def test_connections_that_ended_while_idle_fail_no_job():
    together = threading.Barrier(database.POSTGRES_THREADS)

    def backend():
        together.wait(60)
        Run.objects.exists()
        return connection.connection.info.backend_pid

    def on_every_thread():
        jobs = [database.submit(backend) for _ in range(database.POSTGRES_THREADS)]
        return [job.result() for job in jobs]

    def still_there(pids):
        cursor.execute("SELECT 1 FROM pg_stat_activity WHERE pid = ANY(%s)", [pids])
        return cursor.fetchall()

    ended = on_every_thread()
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_terminate_backend(pid) FROM unnest(%s::int[]) pid", [ended])
        eventually(lambda: not still_there(ended))
    assert not set(on_every_thread()) & set(ended)
