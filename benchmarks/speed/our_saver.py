"""Runs inside an installation: the checkpointer that workers use, with its fence."""

import asyncio

from django.test import override_settings

from benchmarks.speed import graphs, workloads
from workflows.checkpoints.saver import DjangoSaver
from workflows.engine import leases
from workflows.engine.commit.buffer import CommitBuffer
from workflows.engine.commit.run_saver import RunSaver
from workflows.engine.interrupts import InterruptLog
from workflows.engine.serve import work_until_idle
from workflows.models import Run
from workflows.runs.control import continue_run
from workflows.runs.start import new_run, queue_new, start_run


# Notices to open pages are no part of a checkpointer. The measures of a server have them.
@override_settings(CHANNEL_LAYERS={})
def cycles(most: int) -> None:
    queue_new([new_run("order_risk", graphs.order(number)) for number in range(most)])
    held = leases.claim(most, take_suspect=True)

    async def cycle() -> None:
        lease = held.pop()

        def fenced_saver() -> RunSaver:
            buffer = CommitBuffer(lease)
            return RunSaver(lease.run.pk, buffer, InterruptLog([], buffer.tracker))

        await workloads.cycle(lease.run.pk, fenced_saver)

    asyncio.run(workloads.time_on_demand(cycle))


def converse(turns: int) -> None:
    """Through the whole engine, so that the steps and the audit trail take their room too."""
    run, _ = start_run("chat", graphs.chat_input(0))
    for turn in range(1, turns):
        work_until_idle()
        continue_run(run.pk, graphs.chat_input(turn))
    work_until_idle()


def reads(turns: int) -> None:
    saver, thread = DjangoSaver(), Run.objects.get().pk
    asyncio.run(workloads.time_on_demand(lambda: workloads.read(saver, thread, turns)))
