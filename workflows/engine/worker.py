"""Claims due runs and sees a bounded number of them through at once."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from workflows import conf
from workflows.db import disk
from workflows.db import threads as db_threads
from workflows.engine import leases, spare_room
from workflows.engine.attempt import Attempt, Outcome
from workflows.engine.exceptions import Failed, Halt, LeaseLost, Released, explain, trace
from workflows.engine.finish import finish
from workflows.engine.graph_loop import GraphLoop
from workflows.lib.redaction import run_secrets, secrets_at_work
from workflows.models import Run
from workflows.runs import stop_messages

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1.0
MOST_NAMED = 10


@dataclass(eq=False)
class Job:
    attempt: Attempt
    loop: GraphLoop
    # Whether it has one of the places of `spare_room`.
    is_spare: bool = False
    # Set when the worker gives up on the attempt without waiting for its graph.
    abandoned: asyncio.Future[Halt] = field(default_factory=asyncio.Future)

    def abandon(self, halt: Halt) -> None:
        if not self.abandoned.done():
            self.abandoned.set_result(self.attempt.buffer.stop(halt))


class Worker:
    def __init__(self, concurrency: int | None = None) -> None:
        self.id = uuid4()
        self.concurrency: int = concurrency or conf.CONCURRENCY.value
        self._jobs: dict[Job, asyncio.Task[None]] = {}
        self._graphs = GraphLoop()
        self._wake = asyncio.Event()
        self._draining = False
        # Whether the last claim may have left due runs behind. If not, a job's end needs no new
        # claim.
        self._may_have_left_some = True
        self._database_is_down = False
        # When one of the usual places was last taken.
        self._claimed_at = 0.0
        # The leases of the runs that we have lost, until the database has heard that we live.
        self._lost: list[leases.Lease] = []

    def wake(self) -> None:
        self._wake.set()

    def drain(self) -> None:
        """Take no more runs, and let those in hand stop after their current step."""
        self._draining = True
        self.wake()

    async def run(self, *, until_idle: bool = False) -> None:
        """Work until drained."""
        upkeep = asyncio.create_task(self._keep_up())
        try:
            while not self._draining:
                woken, idle = self._wake.is_set(), not self._jobs
                self._wake.clear()
                if not await self._claim(woken, until_idle) and idle and until_idle:
                    break
                # Wake-ups can be lost, so look for work every so often without one.
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(self._seconds_to_next_look()):
                        await self._wake.wait()
            await self._finish_jobs()
        finally:
            upkeep.cancel()
            for loop in {self._graphs, *(job.loop for job in self._jobs)}:
                loop.close()
        with self._surviving():
            await db_threads.acall(leases.sign_off, self.id)

    def _runs(self, *, spare: bool) -> list[Run]:
        return [job.attempt.lease.run for job in self._jobs if job.is_spare == spare]

    def _seconds_to_next_look(self) -> float:
        opens_in = self._claimed_at + spare_room.OPEN_AFTER_SECONDS - time.monotonic()
        is_full = len(self._runs(spare=False)) == self.concurrency
        return opens_in if is_full and opens_in > 0 else SWEEP_SECONDS

    async def _claim(self, woken: bool, until_idle: bool) -> bool:
        claimed = []
        self._may_have_left_some = True
        usual, spare = self._runs(spare=False), self._runs(spare=True)
        room, spare_places = self.concurrency - len(usual), spare_room.places(self.concurrency)
        has_suspect = any(job.attempt.lease.is_suspect for job in self._jobs)
        is_stalled = time.monotonic() - self._claimed_at >= spare_room.OPEN_AFTER_SECONDS
        if room:
            with self._surviving():
                # Looking first spares an idle worker SQLite's write lock.
                if woken or await db_threads.acall(leases.any_due, not has_suspect):
                    claimed = await _claimed(room, not has_suspect)
                has_suspect |= any(lease.is_suspect for lease in claimed)
                self._may_have_left_some = len(claimed) == room or has_suspect or until_idle
                self._claimed_at = time.monotonic()
        elif is_stalled and len(spare) < spare_places:
            with self._surviving():
                if ids := await db_threads.acall(spare_room.choose, spare_places, usual, spare):
                    claimed = await _claimed(0, not has_suspect, ids)
        for lease in claimed:
            job = Job(Attempt(lease), self._graphs, is_spare=not room)
            self._jobs[job] = asyncio.create_task(self._see_through(job))
        return bool(claimed)

    async def _see_through(self, job: Job) -> None:
        run_id = job.attempt.lease.run.pk
        job.attempt.enter()
        secrets_at_work[job] = run_secrets.get()
        try:
            outcome = await self._outcome(job)
            await finish(job.attempt, outcome)
        except (LeaseLost, *db_threads.UNREACHABLE) as error:
            logger.warning(
                "run=%s is left to another worker: %s", run_id, explain(error.__cause__ or error)
            )
            self._lost.append(job.attempt.lease)
        except Exception as error:
            logger.exception("run=%s could not be settled", run_id)
            with self._surviving():
                failure = Outcome(Failed(explain(error)), trace(error))
                await finish(job.attempt, failure)
        finally:
            del self._jobs[job], secrets_at_work[job]
            if job.loop is not self._graphs and all(j.loop is not job.loop for j in self._jobs):
                job.loop.close()
            if self._may_have_left_some:
                self.wake()

    async def _outcome(self, job: Job) -> Outcome:
        limit = conf.TIME_LIMIT_SECONDS.value
        work = asyncio.wrap_future(job.loop.start(job, job.attempt.run()))
        either: list[asyncio.Future[Outcome] | asyncio.Future[Halt]] = [work, job.abandoned]
        # Counted a second at a time, which leaves out the time that this process was frozen.
        left = limit
        while left > 0:
            step = min(left, 1)
            if (await asyncio.wait(either, timeout=step, return_when=asyncio.FIRST_COMPLETED))[0]:
                break
            # Nor does time count in which steps cannot be saved.
            left -= 0 if disk.was_short() else step
        if work.cancelled():
            return Outcome(Failed(stop_messages.TASK_CANCELLED))
        if work.done():
            return work.result()
        names = list(dict.fromkeys(job.attempt.buffer.tracker.running()))
        busy = ", ".join(f"“{name}”" for name in names[:MOST_NAMED]) or "The run"
        job.abandon(Failed(stop_messages.TIME_LIMIT % {"nodes": busy, "limit": f"{limit:g}"}))
        work.cancel()
        return Outcome(job.abandoned.result())

    async def _finish_jobs(self) -> None:
        for job in self._jobs:
            job.attempt.buffer.control.request_drain()
        if self._jobs:
            logger.warning(
                "Stopping, after finishing the steps under way (at most %g seconds).",
                conf.DRAIN_SECONDS.value,
            )
            await asyncio.wait(self._jobs.values(), timeout=conf.DRAIN_SECONDS.value)
        for job in self._jobs:
            job.abandon(Released())
        if self._jobs:
            await asyncio.wait(self._jobs.values(), timeout=5)

    async def _keep_up(self) -> None:
        interval = min(conf.LEASE_SECONDS.value / 3, 10)
        renewed_at = sweep_from = -math.inf
        while True:
            with self._surviving():
                if time.monotonic() - renewed_at >= interval:
                    await self._renew()
                    before, renewed_at = renewed_at, time.monotonic()
                    if 2 * interval < renewed_at - before < math.inf:
                        # What held us up has likely held up the others. Let them renew first.
                        sweep_from = renewed_at + interval
                while self._lost:
                    await db_threads.acall(leases.hand_back, self._lost[0])
                    del self._lost[0]
                if time.monotonic() >= sweep_from:
                    await db_threads.acall(leases.sweep)
            self._leave_stalled_loop()
            await asyncio.sleep(min(SWEEP_SECONDS, interval / 2))

    async def _renew(self) -> None:
        jobs = {job: job.attempt.lease for job in self._jobs}
        held = await db_threads.acall(leases.renew, self.id, list(jobs.values()))
        for job, lease in jobs.items():
            if (lease.run.pk, lease.token) not in held:
                job.abandon(LeaseLost("Another worker has the run."))

    def _leave_stalled_loop(self) -> None:
        """Replace the graphs' event loop if an async node blocks it, and so every run."""
        if self._graphs.seconds_stalled() < conf.LEASE_SECONDS.value:
            return
        holder = self._graphs.holder()
        if not isinstance(holder, Job):
            return
        logger.warning("run=%s is blocking the event loop", holder.attempt.lease.run.pk)
        stalled, self._graphs = self._graphs, GraphLoop()
        for job in self._jobs:
            if job.loop is stalled and job is not holder:
                job.abandon(Released())

    @contextlib.contextmanager
    def _surviving(self) -> Iterator[None]:
        """Log any error and go on, so that the worker's loops never end."""
        try:
            yield
        except db_threads.UNREACHABLE as error:
            if disk.says_full(error):
                return
            if not self._database_is_down:
                logger.warning("The database is out of reach. The worker keeps trying.")
            self._database_is_down = True
        except Exception:
            logger.exception("The worker hit an unexpected error, and goes on.")
        else:
            if self._database_is_down:
                logger.warning("The worker has the database again.")
            self._database_is_down = False


async def _claimed(*what: Any) -> list[leases.Lease]:
    return await db_threads.result(db_threads.submit_sharing("claim", leases.claim, *what))
