"""A worker that wakes before it has read its run must not act on what others have done since."""

import asyncio

import pytest
from django.utils import timezone
from langgraph.func import entrypoint, task
from langgraph.types import interrupt

from tests.driving import Driven, chain
from workflows.db import threads as db_threads
from workflows.engine import leases
from workflows.engine.attempt import Attempt
from workflows.engine.breakpoints import Breakpoints
from workflows.engine.exceptions import LeaseLost
from workflows.models import Checkpoint, Run, Step, Write
from workflows.runs.start import start_run


def claim_and_freeze():
    [lease] = leases.claim(1, True)
    Run.objects.update(lease_expires_at=timezone.now().replace(year=2000))
    leases.sweep()
    return lease


def wake(lease):
    try:
        return asyncio.run(Attempt(lease).run()).halt
    finally:
        db_threads.close()


def test_its_answer_does_not_reach_the_next_question(drive):
    paid = []
    run = drive(chain(("pay", lambda state: paid.append([interrupt("1"), interrupt("2")]))))
    run.answer("a", work=False)
    stale = claim_and_freeze()
    assert run.work().asking == ["2"]
    halt = wake(stale)
    assert paid == []
    assert isinstance(halt, LeaseLost)


def test_its_probe_does_not_cross_a_breakpoint(serve_graphs, admin, monkeypatch):
    paid = []
    graph = chain(("prepare", lambda state: {}), ("pay", paid.append), interrupt_before=["pay"])
    serve_graphs(graph=graph)
    run = Driven(start_run("graph", {})[0], admin)
    stale = claim_and_freeze()
    assert run.work().status == "waiting"

    # It had stored its input before it froze, and it does not see the breakpoint.
    stale.run.next_input = None
    monkeypatch.setattr(Breakpoints, "check", lambda self, step: None)
    halt = wake(stale)
    assert paid == []
    assert isinstance(halt, LeaseLost)


def functional(pay):
    """Its task starts before any checkpoint is stored."""

    @task
    def paying(order):
        pay(order)

    @entrypoint()
    def graph(order: dict):
        paying(order).result()

    return graph


@pytest.mark.parametrize("build", [lambda pay: chain(("pay", pay)), functional])
def test_it_does_not_start_a_new_run_that_another_has_finished(serve_graphs, admin, build):
    paid = []
    serve_graphs(graph=build(paid.append))
    run = Driven(start_run("graph", {})[0], admin)
    stale = claim_and_freeze()
    assert run.work().status == "done"
    stored = [model.objects.count() for model in (Checkpoint, Write, Step)]
    assert isinstance(wake(stale), LeaseLost)
    assert len(paid) == 1
    assert [model.objects.count() for model in (Checkpoint, Write, Step)] == stored
