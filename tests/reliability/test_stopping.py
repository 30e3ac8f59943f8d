"""SIGTERM, and what a restart leaves."""

import signal

import pytest

from tests.reliability.rig import Rig
from tests.support import eventually


def drain(rig, process, name):
    """Stops the process in the middle of a step, which it must finish, and start no other."""
    assert rig.holder(name) is process
    process.signal(signal.SIGTERM)
    eventually(lambda: "finishing the steps" in process.log)
    rig.let_go(name)
    assert process.wait() == 0
    assert "Traceback" not in process.log
    assert rig.steps(name, step="finish") == []


def test_sigterm_drains_and_a_restart_carries_on(desk):
    rig = Rig(desk)
    server = desk.serve()
    waiting, first = rig.start("sequence", "waiting"), rig.start("held", "first")
    rig.answer(waiting)
    assert rig.rests(waiting) == "waiting"
    asked = rig.items(waiting)
    drain(rig, server, first)

    worker = desk.worker()
    desk.serve("--no-worker")
    assert rig.items(waiting) == asked
    rig.answer(waiting)
    rig.assert_done(waiting, first)

    drain(rig, worker, second := rig.start("held", "second"))
    assert rig.run(second)["status"] == "queued"


def test_a_full_channel_fails_no_request(request):
    """With no worker, nothing takes wake-ups off the in-memory channel, which holds 100."""
    if request.config.getoption("postgres"):
        pytest.skip("Channels on Redis's pub/sub have no capacity to fill.")
    rig = Rig(request.getfixturevalue("desk"))
    rig.desk.serve("--no-worker")
    for number in range(120):
        rig.start("held", f"unheard-{number}")
    assert rig.api.get("/runs", params={"status": "queued"}).json()["count"] == 120
