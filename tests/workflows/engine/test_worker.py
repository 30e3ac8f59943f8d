import asyncio
import gc
import threading
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import connection, connections, transaction
from django.utils import timezone
from langgraph.config import get_config
from langgraph.func import entrypoint, task
from langgraph.types import interrupt

from approvals.services import decide
from tests.driving import Driven, chain, fan
from tests.support import eventually
from workflows.db import threads as db_threads
from workflows.engine import attempt, leases
from workflows.engine.attempt import Attempt
from workflows.engine.commit import buffer
from workflows.engine.worker import Worker
from workflows.langgraph_internals import running_hooks
from workflows.models import Checkpoint, Heartbeat, Run, Write
from workflows.runs.control import cancel_run
from workflows.runs.start import new_run, queue_new, start_run

WAIT = 20


def this_run():
    return get_config()["configurable"]["thread_id"]


def expire_leases():
    Run.objects.filter(status="running").update(lease_expires_at=timezone.now() - timedelta(1))
    leases.sweep()


@pytest.fixture
def release():
    """An event on which nodes can hang. It is set when the test ends."""
    event = threading.Event()
    yield event
    event.set()


def test_runs_go_side_by_side_but_never_beyond_the_concurrency(serve_graphs, work):
    together, busy, peaks = threading.Barrier(20, timeout=WAIT), set(), []

    def node(state):
        busy.add(this_run())
        together.wait()  # More sync nodes at once than asyncio's own executor has threads.
        peaks.append(len(busy))
        together.wait()
        busy.discard(this_run())

    serve_graphs(slow=chain(node))
    queue_new([new_run("slow", {}) for _ in range(40)])
    work(20)
    assert set(peaks) == {20}
    assert Run.objects.filter(status="done").count() == 40


def test_a_decision_goes_ahead_of_a_backlog(drive, serve_graphs, work):
    order = []
    run = drive(chain(("ask", lambda state: order.append(interrupt("q")))))
    serve_graphs(other=chain(("new", lambda state: order.append(state["log"][0]))))
    queue_new([new_run("other", {"log": ["batch"]})])
    start_run("other", {"log": ["single"]})
    run.answer("resumed", work=False)
    work(1)
    assert order == ["resumed", "single", "batch"]


def test_a_waiting_run_holds_nothing_in_the_worker(drive):
    run = drive(chain(("ask", lambda state: interrupt("q"))))
    assert (run.status, run.lease_token, Heartbeat.objects.count()) == ("waiting", None, 0)
    eventually(lambda: not [t for t in threading.enumerate() if t.name == "hitl-graphs"])
    gc.collect()
    attempts = [each for each in gc.get_objects() if type(each) is Attempt]
    assert [each for each in attempts if each.lease.run.pk == run.id] == []


def test_a_worker_that_lives_on_keeps_no_paused_run(transactional_db):
    runs = [start_run("order_risk", {"order_id": n, "amount": "50000"})[0].pk for n in "ab"]
    worker = Worker()
    asyncio.run(worker.run(until_idle=True))
    db_threads.close()

    def attempts_held():
        gc.collect()
        return [a for a in gc.get_objects() if type(a) is Attempt and a.lease.run.pk in runs]

    assert Run.objects.filter(status="waiting").count() == 2
    eventually(lambda: not attempts_held(), WAIT)


def test_a_worker_that_lost_its_lease_writes_nothing_more(serve_graphs, work):
    stored, ran = [], []

    def overtaken(state):
        eventually(lambda: Checkpoint.objects.count() == 2)
        # In one go, or this very worker could claim the run again in between.
        with transaction.atomic():
            expire_leases()
            leases.claim(1, True)
        stored.append((Checkpoint.objects.count(), Write.objects.count()))
        return {"log": ["stale"]}

    serve_graphs(graph=chain(overtaken, ("next", ran.append)))
    run, _ = start_run("graph", {})
    work(1)
    run.refresh_from_db()
    assert stored == [(Checkpoint.objects.count(), Write.objects.count())]
    assert (run.status, run.attempts, ran) == ("running", 2, [])


def test_a_dead_workers_run_is_recovered_with_its_answer(drive):
    run = drive(chain(("ask", lambda state: {"log": [interrupt("1"), interrupt("2")]})))
    run.answer("a", work=False)
    leases.claim(1, True)
    assert run.work().status == "running"
    expire_leases()
    assert run.work().asking == ["2"]
    assert run.answer("b").state["log"] == ["a", "b"]


def test_a_run_that_keeps_losing_its_worker_fails(drive):
    run = drive(chain(("ask", lambda state: {"log": [interrupt("q")]}))).answer("a", work=False)
    for _ in range(leases.FAIL_AFTER):
        assert len(leases.claim(1, True)) == 1
        expire_leases()
    assert run.status == "failed"
    assert "worker died 5 times" in run.error
    assert run.retry().state["log"] == ["a"]


def test_suspect_runs_do_not_share_a_worker(serve_graphs, transactional_db):
    serve_graphs(graph=chain(("node", lambda state: None)))
    queue_new([new_run("graph", {}) for _ in range(3)])
    Run.objects.update(recoveries=leases.SUSPECT_AFTER)
    assert len(leases.claim(10, take_suspect=True)) == 1
    assert leases.claim(10, take_suspect=False) == []


def test_the_lease_is_renewed_under_a_slow_node(drive, settings):
    settings.HITL_LEASE_SECONDS = 3

    def slow(state):
        first = Run.objects.get().lease_expires_at
        eventually(lambda: Run.objects.get().lease_expires_at > first)

    run = drive(chain(slow))
    assert (run.status, run.attempts) == ("done", 1)


def test_an_answer_given_while_the_run_works_is_delivered(drive, admin):
    def first(state):
        answer = interrupt("a")
        decide(run.item.pk, admin, "submit", "B")
        return {"log": [answer]}

    run = drive(fan(first, ("second", lambda state: {"log": [interrupt("b")]})))
    assert (run.answer("A", to="a").status, run.state["log"]) == ("done", ["A", "B"])


def test_cancel_stops_a_running_run_at_its_next_step(drive):
    ran = []

    def first(state):
        cancel_run(this_run())
        return {"log": ["recorded"]}

    run = drive(chain(first, ("second", ran.append)))
    assert (run.status, run.state["log"], ran) == ("cancelled", ["recorded"], [])
    assert run.lease_token is None


def test_cancel_stops_an_entrypoint_between_its_tasks(drive):
    started = []

    @task
    def tick():
        started.append(True)
        if len(started) == 1:
            cancel_run(this_run())

    @entrypoint()
    def flow(given: dict):
        for _ in range(2000):
            tick().result()

    assert drive(flow).status == "cancelled"
    assert len(started) < 2000


def test_a_hung_node_fails_at_the_time_limit_and_frees_its_place(
    serve_graphs, work, settings, release
):
    settings.HITL_TIME_LIMIT_SECONDS = 2
    serve_graphs(
        hangs=chain(("stuck", lambda state: release.wait() and None)),
        fine=chain(("node", lambda state: None)),
    )
    runs = [Driven(start_run(name, {})[0], None) for name in ("hangs", "fine")]
    work(1)
    assert [run.status for run in runs] == ["failed", "done"]
    assert "“stuck” went past the time limit of 2 seconds" in runs[0].error


def test_an_async_node_that_blocks_does_not_starve_the_others(
    serve_graphs, work, settings, release
):
    settings.HITL_LEASE_SECONDS = 1.5

    async def blocks(state):
        release.wait(WAIT)
        return {"log": [release.is_set()]}

    def frees(state):
        release.set()

    async def starts_the_other(state):
        await asyncio.to_thread(lambda: None)
        threading.Thread(target=lambda: (start_run("frees", {}), connection.close())).start()
        return await blocks(state)

    serve_graphs(blocks=chain(starts_the_other), frees=chain(frees))
    run = Driven(start_run("blocks", {})[0], None)
    work(2)
    assert (run.status, run.state["log"]) == ("done", [True])


def test_draining_finishes_the_step_and_hands_the_run_back(serve_graphs, admin):
    ran, workers = [], []

    def first(state):
        ran.append(interrupt("q"))
        loop, worker = workers[0]
        loop.call_soon_threadsafe(worker.drain)
        eventually(lambda: running_hooks()._buffer.control.drain_requested)

    async def serve():
        workers.append((asyncio.get_running_loop(), Worker()))
        await workers[0][1].run()

    serve_graphs(graph=chain(first, ("second", lambda state: ran.append("second"))))
    run = Driven(start_run("graph", {})[0], admin).work().answer("first", work=False)
    asyncio.run(serve())
    db_threads.close()
    assert (run.status, run.recoveries, ran) == ("queued", 0, ["first"])
    assert (run.work().status, ran) == ("done", ["first", "second"])


def test_nodes_that_use_the_orm_leak_no_connections(serve_graphs, work):
    used = []

    def query(state):
        User.objects.count()
        used.append(connections["default"])

    serve_graphs(graph=chain(query))
    queue_new([new_run("graph", {}) for _ in range(60)])
    work()
    assert len(used) == 60
    assert [each for each in used if each.connection is not None] == []


def test_a_slow_step_is_on_record_while_it_runs(drive):
    def slow(state):
        eventually(lambda: Run.objects.get().steps.filter(status="running").exists())

    run = drive(chain(("quick", lambda state: None), slow))
    assert [(step.node, step.status) for step in run.steps.all()] == [
        ("quick", "done"),
        ("slow", "done"),
    ]
    assert run.step_count == 2


@pytest.mark.parametrize("finished", ["branch", "task"])
def test_a_result_is_saved_while_other_work_goes_on(drive, monkeypatch, finished):
    # Either of these would save it too, but only while no node blocks the event loop.
    monkeypatch.setattr(attempt, "PROGRESS_SECONDS", 3600)
    monkeypatch.setattr(buffer, "LINGER_SECONDS", 3600)
    begun = threading.Event()

    def quick(state):
        assert begun.wait(WAIT)
        return {"log": ["quick"]}

    def slow(state):
        begun.set()
        if finished == "task":
            task(quick)(state).result()
        saved = Write.objects.filter(run=this_run(), channel__in=["log", "__return__"])
        return {"log": [eventually(saved.count, WAIT)]}

    run = drive(fan(quick, slow) if finished == "branch" else chain(slow))
    assert run.state["log"][-1] == 1
