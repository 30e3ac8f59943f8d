"""Runs share a worker, and are not blamed for its troubles."""

import threading

import pytest
from django.db import DataError
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt

from tests.driving import Driven, Log, chain
from tests.workflows.engine.test_worker import WAIT, expire_leases
from workflows.engine import leases, spare_room
from workflows.engine.commit import sql
from workflows.engine.node_threads import THREADS_A_RUN
from workflows.models import Checkpoint, Run
from workflows.runs.start import new_run, queue_new, start_run


def branches(count, node):
    builder = StateGraph(Log).add_node("branch", node)
    return builder.add_conditional_edges(
        START, lambda state: [Send("branch", n) for n in range(count)]
    ).compile()


def test_runs_that_hang_keep_only_their_share_of_threads(drive, settings):
    begun, release = [], threading.Event()
    settings.HITL_TIME_LIMIT_SECONDS, settings.HITL_CONCURRENCY = 3, 1
    try:
        run = drive(branches(100, lambda number: begun.append(number) or (release.wait() and None)))
        assert (run.status, 0 < len(begun) <= THREADS_A_RUN) == ("failed", True)
    finally:
        release.set()


def test_more_branches_than_threads_can_each_wait_for_a_task(drive):
    together = threading.Barrier(THREADS_A_RUN, timeout=WAIT)

    def branch(number):
        together.wait()
        return {"log": [task(abs)(number).result()]}

    assert len(drive(branches(2 * THREADS_A_RUN, branch)).state["log"]) == 2 * THREADS_A_RUN


@pytest.mark.parametrize("priority", [Run.Priority.NEW, Run.Priority.BATCH])
def test_requesters_and_workflows_take_turns(serve_graphs, work, admin, requester, priority):
    order = []
    graph = chain(("note", lambda state: order.extend(state["log"])))
    serve_graphs(one=graph, two=graph)
    for mark, workflow, who, count in [
        *(("a", "one", admin, 3), ("a", "one", admin, 3)),
        *(("b", "one", requester, 2), ("c", "two", admin, 1)),
    ]:
        queue_new(
            [new_run(workflow, {"log": [mark]}, requester=who) for _ in range(count)], priority
        )
    work(1)
    assert "".join(order) == "abcabaaaa"


def test_no_lane_takes_all_the_spare_places(serve_graphs, transactional_db):
    serve_graphs(**dict.fromkeys("abcde", chain(("node", lambda state: None))))
    for name, priority in zip("abcde", [0, 0, 1, 1, 1], strict=True):
        queue_new([new_run(name, {}) for _ in range(5)], Run.Priority(priority))

    def chosen(room):
        runs = Run.objects.filter(pk__in=spare_room.choose(room, [Run(workflow="c")], []))
        return "".join(sorted(runs.values_list("workflow", flat=True)))

    assert chosen(4) == "abde"
    Run.objects.filter(priority=0).delete()
    assert (chosen(2), chosen(8)) == ("d", "de")


def test_a_lease_that_a_live_worker_lost_does_not_count_against_the_run(drive):
    run = drive(chain(("ask", lambda state: {"log": [interrupt("q")]}))).answer("a", work=False)
    lost = []
    for _ in range(leases.FAIL_AFTER):
        lost += leases.claim(1, True)
        expire_leases()
    assert run.status == "failed"
    for lease in lost:
        leases.hand_back(lease)
    assert (run.status, run.recoveries, run.error) == ("queued", 0, "")
    assert (run.work().state["log"], run.excused) == (["a"], 0)


def test_a_run_that_freezes_every_worker_still_ends(serve_graphs, transactional_db):
    serve_graphs(graph=chain(("node", lambda state: None)))
    run = Driven(start_run("graph", {})[0], None)
    while claimed := leases.claim(1, True):
        expire_leases()
        leases.hand_back(claimed[0])
    assert (run.status, run.attempts) == ("failed", leases.MOST_EXCUSED + leases.FAIL_AFTER)


def test_a_state_that_the_database_refuses_fails_the_run_with_that_cause(drive, monkeypatch):
    write, ran = sql.write, []

    def refusing(*args):
        if ran:
            raise DataError("string or blob too big")
        return write(*args)

    monkeypatch.setattr(sql, "write", refusing)
    run = drive(chain(("one", ran.append), ("two", ran.append)))
    assert (run.status, run.attempts, len(ran)) == ("failed", 1, 1)
    assert "DataError: string or blob too big" in run.error
    assert not Checkpoint.objects.filter(step__gt=0).exists()


def test_a_question_that_is_only_asked_again_gets_no_further_step(drive):
    run = drive(branches(8, lambda number: {"log": [interrupt(number)]}))
    for number in range(8):
        run.answer(f"answer {number}", to=number)
    assert len(run.state["log"]) == 8
    assert sorted(run.steps.values_list("status", flat=True)) == ["done"] * 8 + ["paused"] * 8
