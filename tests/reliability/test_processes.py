"""`hitl serve` as several processes, and how those of other servers hear each other."""

import os
import signal
import sys

import httpx
import psycopg
import pytest

from tests.reliability.rig import Rig
from tests.support import eventually
from tests.support.postgres import Pooler
from tests.support.processes import family

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere it is one process.")

COUNTING = """
import os, threading, time
from langgraph.func import entrypoint

with open("imports", "a") as file:
    print(os.getpid(), file=file)
if os.environ.get("WITH_THREAD"):
    threading.Thread(target=time.sleep, args=[600], daemon=True).start()
seen = []

@entrypoint()
def graph(input: dict):
    if input.get("fork"):
        if not (pid := os.fork()):
            time.sleep(600)
        return {"forked": pid}
    seen.append(os.getpid())
    return {"seen": seen}
"""


def is_listening(desk):
    try:
        return httpx.get(f"{desk.url}/healthz", trust_env=False).is_success
    except httpx.TransportError:
        return False


def follow_a_run(rig):
    rig.rests(name := rig.start("sequence", "followed"))
    with rig.page(region := f"run-status:{rig.ids[name]}") as push:
        push(lambda message: message["live"])
        for _ in range(2):
            rig.answer(name)
        last = push(lambda message: ">Done<" in str(message["regions"].get(region)))
    assert last["live"]


def test_graphs_are_imported_once_and_run_in_one_process_and_all_end_together(desk):
    rig = Rig(desk)
    (desk.directory / "counting.py").write_text(COUNTING)
    desk.config({"counting": "./counting.py:graph"})
    server = desk.serve(env={"HITL_PROCESSES": 3})
    for name in "ab":
        rig.start("counting", name)
        state = rig.run(name, wait=60)["state"]
    assert state == {"seen": [server.pid] * 2}
    assert (desk.directory / "imports").read_text().split() == [str(server.pid)]

    _first, web, _other = family(server.pid)
    os.kill(web, signal.SIGTERM)
    assert server.wait() == 1
    assert "A web process ended with status 0" in server.log
    assert not is_listening(desk)

    server.start()
    rig.start("counting", "forks", fork=True)
    forked = rig.run("forks", wait=60)["state"]["forked"]
    server.kill()
    try:
        eventually(lambda: not is_listening(desk))
    finally:
        os.kill(forked, signal.SIGKILL)

    threaded = desk.serve(env={"HITL_PROCESSES": None, "WITH_THREAD": 1})
    assert family(threaded.pid) == [threaded.pid]
    rig.start("counting", "alone")
    assert rig.run("alone", wait=60)["state"] == {"seen": [threaded.pid]}


def test_a_frozen_web_process_does_not_keep_the_server_from_stopping(desk):
    server = desk.serve("--no-worker", env={"HITL_DRAIN_SECONDS": 0.1, "HITL_PROCESSES": 2})
    os.kill(family(server.pid)[1], signal.SIGSTOP)
    assert server.stop() == 0


def test_on_postgres_a_separate_worker_is_heard_without_redis(desk):
    if not desk.postgres:
        pytest.skip("Needs --postgres.")
    desk.env["HITL_REDIS_URL"] = None
    rig = Rig(desk)
    desk.worker()
    server = desk.serve("--no-worker")
    with psycopg.connect(desk.env["HITL_DATABASE_URL"], autocommit=True) as listener:
        listener.execute("LISTEN hitl")
        follow_a_run(rig)
        heard = "".join(each.payload for each in listener.notifies(timeout=0.2))
    assert '"run.queued"' in heard
    assert f"run:{rig.ids['followed']}!" in heard

    rig.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE query = 'LISTEN hitl' AND datname = current_database()"
    )
    eventually(lambda: "The channel layer is back" in server.log)


def test_behind_a_pooler_one_server_needs_no_redis(desk, require):
    if not desk.postgres:
        pytest.skip("Needs --postgres.")
    rig = Rig(desk)
    with require(), Pooler(desk.postgres, size=4) as pooler:
        url = pooler.through(desk.env["HITL_DATABASE_URL"])
        server = desk.serve(env={"HITL_DATABASE_URL": url, "HITL_REDIS_URL": None})
        follow_a_run(rig)
        assert server.stop() == 0
    assert "channel layer" not in server.log
