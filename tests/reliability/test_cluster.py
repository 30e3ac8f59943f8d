"""One `hitl serve --no-worker` and two `hitl worker`s, on PostgreSQL and Redis."""

import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import psycopg
import pytest
import redis

from benchmarks.chaos.shapes import answer_to
from tests.conftest import skip_if_missing
from tests.reliability.rig import Rig
from tests.support import Desk, Postgres, eventually
from workflows import pubsub
from workflows.engine.leases import FAIL_AFTER, SUSPECT_AFTER

TABLES = ["workflows_checkpoint", "workflows_write", "workflows_step", "workflows_pause"]


@pytest.fixture(scope="module")
def cluster(request):
    if not request.config.getoption("postgres"):
        pytest.skip("Runs with --postgres.")
    with skip_if_missing(), Postgres() as postgres, Desk(postgres) as desk:
        rig = Rig(desk)
        rig.workers = [desk.worker("--concurrency", "4") for _ in range(2)]
        rig.server = desk.serve("--no-worker")
        eventually(lambda: all("is ready" in worker.log for worker in rig.workers))
        yield rig


@pytest.fixture
def rig(cluster):
    """Whatever a test breaks, the logs must stay readable."""
    read = {process: len(process.log) for process in cluster.desk.processes}
    yield cluster
    for process, start in read.items():
        news = process.log[start:]
        assert "Traceback" not in news, news
        assert len(re.findall(" (WARNING|ERROR) ", news)) <= 15, news


def test_workers_share_a_backlog_and_no_run_is_taken_twice(rig):
    names = [rig.start("held", f"backlog-{number}") for number in range(30)]
    # Each has room for four, so it takes both to hold eight.
    assert {rig.holder(name) for name in names[:8]} == set(rig.workers)
    rig.let_go(*names)
    rig.assert_done(*names)
    assert rig.sql("SELECT DISTINCT attempts FROM workflows_run WHERE workflow = 'held'") == [(1,)]


def test_a_workers_change_reaches_a_page_on_the_server(rig):
    name = rig.start("held", "watched")
    rig.holder(name)
    with rig.page(f"run:{rig.ids[name]}") as push:
        push(lambda message: message["live"] and message["regions"])
        rig.let_go(name)
        assert push(lambda message: "Done" in str(message["regions"]))["live"]


def test_a_workers_notice_reaches_another_process(rig):
    """A page also looks for itself now and then, so this listens to the notices alone."""
    name = rig.start("held", "announced")
    rig.holder(name)
    with redis.Redis.from_url(rig.desk.redis.url).pubsub() as listener:
        listener.psubscribe("*hitl.changes")
        assert listener.get_message(timeout=60)["type"] == "psubscribe"
        rig.let_go(name)
        eventually(lambda: f"run:{rig.ids[name]}" in str(listener.get_message(timeout=1)))
    rig.assert_done(name)


def test_of_twenty_simultaneous_submissions_one_wins(rig):
    name = rig.start("with_ask", "contested")
    assert rig.rests(name) == "waiting"
    [item], together = rig.items(name), threading.Barrier(20)
    bodies = [answer_to(item["kind"], item["payload"])[1] for _ in range(20)]

    def submit(body):
        together.wait()
        return rig.api.post(f"/approvals/{item['id']}/decisions", json=body).status_code

    with ThreadPoolExecutor(20) as threads:
        statuses = list(threads.map(submit, bodies))
    assert sorted(statuses) == [201] + [409] * 19
    winner = bodies[statuses.index(201)]["comment"]
    decisions = rig.api.get(f"/approvals/{item['id']}").json()["decisions"]
    assert [decision["comment"] for decision in decisions] == [winner]
    assert rig.rests(name) == "done"
    assert [step["answers"] for step in rig.steps(name, step="pay")] == [{"first": winner}]


def test_of_an_undo_and_a_delivery_exactly_one_wins(rig):
    """Half race the two workers at the end of the wait, and half race "Send now"."""
    names = [rig.start("with_ask", f"undo-{number}") for number in range(24)]
    assert {rig.rests(name) for name in names} == {"waiting"}

    def race(number, name):
        [item] = rig.items(name)
        path, (_, body) = f"/approvals/{item['id']}", answer_to(item["kind"], item["payload"])
        by_hand = number % 2
        body["undo_seconds"] = 600 if by_hand else 1
        decided = rig.api.post(f"{path}/decisions", json=body).raise_for_status().json()
        if by_hand:
            with ThreadPoolExecutor(2) as pair:
                order = ["undo", "send-now"][:: 1 if number % 4 == 1 else -1]
                posts = {route: pair.submit(rig.api.post, f"{path}/{route}") for route in order}
            assert sorted(each.result().status_code for each in posts.values()) == [200, 409]
            return posts["undo"].result().status_code
        left = datetime.fromisoformat(decided["undo_until"]) - datetime.now(UTC)
        time.sleep(max(left.total_seconds() + (number - 16) * 0.01, 0))
        return rig.api.post(f"{path}/undo").status_code

    with ThreadPoolExecutor(6) as threads:
        statuses = list(threads.map(race, range(len(names)), names))
    ends = "SELECT event FROM approvals_auditentry WHERE run_id = %s AND event = ANY(%s)"
    for name, status in zip(names, statuses, strict=True):
        rest, paid = rig.rests(name), len(rig.steps(name, step="pay"))
        [(event,)] = rig.sql(ends, rig.ids[name], ["approval.undone", "approval.delivered"])
        assert (status, rest, paid, event) in [
            (200, "waiting", 0, "approval.undone"),
            (409, "done", 1, "approval.delivered"),
        ]
        if status == 200:
            rig.api.post(f"/runs/{rig.ids[name]}/cancel").raise_for_status()


def test_a_worker_frozen_past_its_lease_writes_nothing_when_it_wakes(rig):
    name = rig.start("held_after_answer", "frozen")
    rig.answer(name)
    frozen, run_id = rig.holder(name), rig.ids[name]

    def stored():
        rows = [rig.sql(f"SELECT * FROM {t} WHERE run_id = %s ORDER BY id", run_id) for t in TABLES]
        return rows, rig.sql("SELECT * FROM workflows_run WHERE id = %s", run_id)

    # Once the step is on record, the worker has no transaction on this run for us to wait for.
    running = "SELECT 1 FROM workflows_step WHERE run_id = %s AND path LIKE %s"
    eventually(lambda: rig.sql(running, run_id, "%hold%"))
    frozen.signal(signal.SIGSTOP)
    try:
        rig.expire_leases()
        assert rig.holder(name, times=2) is not frozen
        rig.let_go(name)
        assert rig.rests(name) == "done"
        before = stored()
    finally:
        frozen.signal(signal.SIGCONT)
    eventually(lambda: f"run={run_id} is left to another worker" in frozen.log)
    assert stored() == before
    rig.assert_done(name, repeated=1)


def test_two_hundred_cycles_open_no_more_connections(rig):
    def all_are(status):
        count = "SELECT count(*) FROM workflows_run WHERE title LIKE %s AND status = %s"
        with psycopg.connect(rig.desk.env["HITL_DATABASE_URL"], autocommit=True) as connection:
            eventually(lambda: connection.execute(count, ["cycle-%", status]).fetchone() == (200,))

    def approve(item):
        body = {"action": "approve"}
        rig.api.post(f"/approvals/{item['id']}/decisions", json=body).raise_for_status()

    def connections():
        """How many are open, and how many were ever opened."""
        where = "WHERE datname = current_database()"
        return rig.sql(f"SELECT numbackends, sessions FROM pg_stat_database {where}")[0]

    before = connections()
    for number in range(200):
        rig.start("with_ask", f"cycle-{number}")
    all_are("waiting")
    for item in rig.api.get("/approvals?status=pending&limit=500").json()["items"]:
        approve(item)
    all_are("done")
    after = connections()
    # The three pools may still have to grow to the four threads that use each.
    assert after[0] - before[0] <= 3 * 4
    assert after[1] - before[1] <= 30


def test_without_redis_runs_still_finish_and_pages_know_it(rig):
    rig.rests(name := rig.start("sequence", "no-redis"))
    with rig.page("queue:") as push:
        push(lambda message: message["live"])
        rig.desk.redis.kill()
        try:
            rig.answer(name)
            rig.answer(name)
            rig.assert_done(name)
            push(lambda message: not message["live"])
            with rig.page("queue:") as opened_meanwhile:
                opened_meanwhile(lambda message: message["regions"] and not message["live"])
        finally:
            rig.desk.redis.start()
        push(lambda message: message["live"])
    with redis.Redis.from_url(rig.desk.redis.url) as client:
        # Both workers listen for wake-ups again.
        eventually(lambda: client.pubsub_numsub(pubsub.WORKER_CHANNEL)[0][1] == 2)


def test_everything_outlives_a_crash_of_postgres(rig):
    waiting = rig.start("with_ask", "waits-through-crash")
    working = rig.start("held_after_answer", "works-through-crash")
    rig.answer(working)
    rig.holder(working)
    assert rig.rests(waiting) == "waiting"
    pids = [process.pid for process in rig.desk.processes]

    rig.desk.postgres.kill()
    try:
        rig.let_go(working)
        assert rig.api.get("/runs").status_code == 503
        eventually(lambda: all("database is out of reach" in each.log for each in rig.workers))
    finally:
        rig.desk.postgres.start()
    eventually(lambda: rig.api.get("/runs").is_success)
    rig.answer(waiting)
    rig.assert_done(waiting, working)
    assert [process.pid for process in rig.desk.processes if process.running] == pids


def test_a_run_that_keeps_killing_its_worker_fails_alone(rig):
    worker, spare = rig.workers
    assert spare.stop() == 0
    beside = [rig.start("held", f"beside-{number}") for number in range(2)]
    poison = rig.start("poison", "poison")
    for death in range(1, FAIL_AFTER + 1):
        if death <= SUSPECT_AFTER:
            assert {rig.holder(name, times=death) for name in [*beside, poison]} == {worker}
        else:
            rig.let_go(*beside)
        rig.let_go(poison)
        assert worker.wait() == -signal.SIGKILL
        (rig.desk.directory / "poison.go").unlink()
        rig.expire_leases()
        worker.start()
    assert rig.rests(poison) == "failed"
    assert f"died {FAIL_AFTER} times" in rig.run(poison)["error"]
    assert len(rig.steps(poison)) == FAIL_AFTER
    rig.assert_done(*beside, repeated=len(beside) * SUSPECT_AFTER)
    spare.start()
