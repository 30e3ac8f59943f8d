"""SIGTERM, and what a restart leaves."""

import signal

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
