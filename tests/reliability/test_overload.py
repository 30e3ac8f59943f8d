"""No one run, client or fault takes a real server down."""

import contextlib
import itertools
import re
import shutil
import signal
import socket
import sys
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from tests.reliability.rig import Rig
from tests.support import eventually
from tests.support.disk import Disk
from tests.support.processes import family

MB = 1024 * 1024
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="It uses /proc or prlimit.")


def status_of(pid, name):
    return int(re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def ready(desk):
    response = httpx.get(f"{desk.url}/readyz", trust_env=False)
    return response.status_code, response.json()["database"]


@needs_linux
def test_hung_and_slow_runs_leave_room_for_a_decision(desk):
    rig = Rig(desk)
    server = desk.serve(env={"HITL_CONCURRENCY": 2, "HITL_TIME_LIMIT_SECONDS": 600})
    asking = rig.start("with_ask", "asking")
    assert rig.rests(asking) == "waiting"
    before = status_of(server.pid, "Threads")
    for number in range(3):
        rig.start("hanging", f"hangs-{number}")
    eventually(lambda: status_of(server.pid, "Threads") >= before + 60)

    rig.answer(asking)
    rig.assert_done(asking)
    assert rig.rests(rig.start("sequence", "other")) == "waiting"
    assert [rig.run(f"hangs-{n}")["status"] for n in range(3)] == ["running", "running", "queued"]
    assert status_of(server.pid, "Threads") < before + 100


@needs_linux
def test_large_bodies_from_nobody_are_refused_and_take_no_memory(desk):
    server = desk.serve()
    piece = b"--x\r\nContent-Disposition: form-data; name=a\r\n\r\n" + b"a" * (MB - 50) + b"\r\n"

    def post(number):
        headers = {"Content-Type": "multipart/form-data; boundary=x", "Cookie": "hitl_session=no"}
        headers |= {"Content-Length": str(50 * len(piece))} if number % 2 else {}
        url = desk.url + ["/login", "/imports", "/api/v1/runs"][number % 3]
        body = (piece for _ in range(50))
        return httpx.post(url, content=body, headers=headers, trust_env=False, timeout=60)

    assert post(0).status_code == 413
    _worker, web = family(server.pid)
    before = status_of(web, "VmRSS")
    Path(f"/proc/{web}/clear_refs").write_text("5")  # Resets the peak.
    with ThreadPoolExecutor(10) as threads:
        refusals = list(threads.map(post, range(10)))
    assert [each.status_code for each in refusals] == [413, 413, 401] * 3 + [413]
    assert "Sign in" in refusals[1].text
    assert status_of(web, "VmHWM") - before < 50 * 1024

    with socket.create_connection(("127.0.0.1", desk.port), timeout=60) as line:
        line.sendall(
            b"POST /login HTTP/1.1\r\nHost: localhost\r\nContent-Length: 500000000\r\n\r\n"
        )
        assert line.recv(100).startswith(b"HTTP/1.1 413")


def test_an_account_past_its_limits_gets_429_and_others_go_on(desk):
    rig = Rig(desk)
    desk.add_user("other", "Requesters")
    desk.serve("--no-worker", env={"HITL_REQUESTS_PER_MINUTE": 40, "HITL_SOCKETS_PER_ACCOUNT": 1})

    def opens():
        with contextlib.suppress(InvalidStatus), rig.page("queue:"):
            return True

    with rig.page("queue:"), pytest.raises(InvalidStatus) as refusal, rig.page("queue:"):
        pass
    assert (refusal.value.response.status_code, refusal.value.response.headers["Retry-After"]) == (
        429,
        "30",
    )
    eventually(opens)

    path = f"/runs/{rig.ids[rig.start('held', 'never')]}?wait=60"
    with ThreadPoolExecutor(20) as threads:
        waits = [threads.submit(rig.api.get, path) for _ in range(10)]

        def one_more():
            waits.append(threads.submit(rig.api.get, path))
            done, _waiting = wait(waits, timeout=1, return_when=FIRST_COMPLETED)
            return next(iter(done), None)

        refused = eventually(one_more).result()
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
        rig.api.post(f"/runs/{rig.ids['never']}/cancel").raise_for_status()

    too_many = next(r for _ in range(200) if (r := rig.api.get("/workflows")).status_code != 200)
    assert too_many.status_code == 429
    assert 0 < int(too_many.headers["Retry-After"]) <= 60
    assert desk.api("other").get("/workflows").status_code == 200


def test_sigterm_answers_the_requests_in_flight(desk):
    rig = Rig(desk)
    server = desk.serve("--no-worker")
    body = b'{"workflow": "held", "input": {"run": "late"}}'
    head = f"Host: localhost\r\nAuthorization: Bearer {desk.accounts['admin'].token}\r\n"
    run_id, address = rig.ids[rig.start("held", "queued")], ("127.0.0.1", desk.port)
    with (
        socket.create_connection(address, 60) as posting,
        socket.create_connection(address, 60) as waiting,
    ):
        posting.sendall(
            f"POST /api/v1/runs HTTP/1.1\r\n{head}Content-Length: {len(body)}\r\n\r\n".encode()
        )
        waiting.sendall(f"GET /api/v1/runs/{run_id}?wait=60 HTTP/1.1\r\n{head}\r\n".encode())
        rig.run("queued")  # By now the server has read both.
        server.signal(signal.SIGTERM)
        answer = waiting.makefile("rb").read()
        assert (answer[:12], b'"queued"' in answer) == (b"HTTP/1.1 200", True)
        posting.sendall(body)
        assert posting.makefile("rb").read().startswith(b"HTTP/1.1 201")
    assert server.wait() == 0
    assert "Traceback" not in server.log


@needs_linux
def test_a_full_disk_is_named_and_work_goes_on_when_there_is_room(desk):
    rig, disk = Rig(desk), Disk(desk)
    server = desk.serve()
    asking = rig.start("sequence", "asking")
    assert rig.rests(asking) == "waiting"
    with disk.full(nearly=True):
        large = rig.start("large", "large")
        eventually(lambda: ready(desk) == (200, "disk nearly full"))
        assert rig.run(large)["status"] == "running"
        assert "The database's disk is full" in server.log
    rig.assert_done(large)
    assert len(rig.steps(large, step="grow")) == 1

    [item] = rig.items(asking)
    with disk.full():
        refused = rig.api.post(f"/approvals/{item['id']}/decisions", json={"action": "yes"})
        assert (refused.status_code, "disk is full" in refused.json()["detail"]) == (503, True)
        assert ready(desk) == (503, "disk full")
    rig.answer(asking)
    rig.answer(asking)
    rig.assert_done(asking)
    eventually(lambda: ready(desk) == (200, "ok"))
    assert "lost its worker" not in server.log


def test_time_in_which_its_worker_was_frozen_does_not_count_against_a_run(desk):
    rig = Rig(desk)
    server = desk.serve(env={"HITL_TIME_LIMIT_SECONDS": 6, "HITL_LEASE_SECONDS": 60})
    rig.holder(name := rig.start("held", "frozen"))
    server.signal(signal.SIGSTOP)
    time.sleep(6.5)
    server.signal(signal.SIGCONT)
    rig.let_go(name)
    rig.assert_done(name)


def test_a_worker_whose_clock_is_a_day_ahead_goes_by_the_databases(desk):
    if not desk.postgres:
        pytest.skip("SQLite has no clock of its own.")
    rig = Rig(desk)
    desk.serve("--no-worker")
    for workflow, seconds in [("sequence", 8 * 3600), ("one_node", 1)]:
        policy = {"workflow": workflow, "groups": ["Reviewers"], "due_in": seconds}
        rig.api.put(
            f"/policies/{workflow}", json=policy | {"on_due": {"action": "yes"}}
        ).raise_for_status()
    on_time = desk.worker()
    assert rig.rests(patient := rig.start("sequence", "patient")) == "waiting"
    on_time.stop()

    desk.worker(env={"A_DAY_AHEAD": 1})
    hasty = rig.start("one_node", "hasty")
    eventually(lambda: rig.run(hasty)["status"] == "done")
    assert [item["payload"]["name"] for item in rig.items(patient)] == ["first"]
    assert rig.sql("SELECT max(at) <= now() + '1 second' FROM approvals_auditentry") == [(True,)]


def test_a_backup_of_a_busy_desk_restores_and_its_runs_go_on(make_desk, tmp_path):
    desk, file = make_desk(), tmp_path / "hitl.backup"
    if desk.postgres:
        assert "pg_dump" in desk.hitl("backup", file).stderr
        return
    rig = Rig(desk)
    server = desk.serve()
    rig.answer(name := rig.start("sequence", "half"))
    assert rig.rests(name) == "waiting"
    with ThreadPoolExecutor(1) as thread:
        backing_up = thread.submit(desk.hitl, "backup", file, check=True)
        for number in itertools.takewhile(lambda _: not backing_up.done(), itertools.count()):
            rig.start("with_ask", f"busy-{number}")
    assert "secret-key" in backing_up.result().stdout
    assert file.stat().st_mode & 0o077 == 0
    assert "exists already" in desk.hitl("backup", file).stderr
    assert "Cannot write" in desk.hitl("backup", tmp_path / "no" / "folder").stderr
    server.kill()

    for each in desk.data_dir.glob("hitl.sqlite3*"):
        each.unlink()
    shutil.copy(file, desk.data_dir / "hitl.sqlite3")
    desk.serve()
    rig.answer(name)
    rig.assert_done(name)
    desk.hitl("audit", "verify", check=True)
