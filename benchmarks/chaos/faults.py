"""Breaks one thing after another, as the runs go by."""

import random
import signal
import threading
import time
from collections import Counter

from benchmarks.chaos.log import Log
from tests.support import Desk, Process, eventually
from tests.support.disk import Disk

LEASE_SECONDS = 3
# Dealt like cards, so that even a short run meets every kind.
FIRST_ROUND = ["worker killed", "worker frozen", "Redis killed", "PostgreSQL crashed", "disk full"]
LATER_ROUNDS = [*FIRST_ROUND, *["worker killed"] * 5, "worker frozen", "server killed"]
RUNS_A_FAULT = 10


class Faults:
    def __init__(self, desk: Desk, log: Log, workers: int, runs: int, seed: int) -> None:
        self.done: Counter[str] = Counter()
        self._desk, self._log, self._random = desk, log, random.Random(seed)
        self._plan = self._random.sample(FIRST_ROUND, len(FIRST_ROUND))
        while len(self._plan) < runs // RUNS_A_FAULT:
            self._plan += self._random.sample(LATER_ROUNDS, len(LATER_ROUNDS))
        del self._plan[runs // RUNS_A_FAULT :]
        self._disk = Disk(desk)
        self._workers = [desk.worker() for _ in range(workers)]
        self._server = desk.serve("--no-worker")
        self._starts = Counter(self._workers)
        self._await_workers(workers)

    def allows(self, started: int) -> bool:
        """Whether another run may start. Runs wait for the faults, so that each meets work."""
        return self.done.total() == len(self._plan) or (
            started < (self.done.total() + 1) * RUNS_A_FAULT
        )

    def inflict(self, stop: threading.Event) -> None:
        for fault in self._plan:
            self._await_workers(max(len(self._workers) - 1, 1))
            if stop.is_set():
                return
            lag, outage = self._random.uniform(0, 0.08), self._random.uniform(0.2, 2)
            # Counting it first lets the next runs in, for the fault to hit.
            self.done[fault] += 1
            worker = self._busy_worker()
            time.sleep(lag)
            if fault == "worker killed":
                worker.kill()
            elif fault == "worker frozen":
                worker.signal(signal.SIGSTOP)
                stop.wait(LEASE_SECONDS + 1 + outage)
                worker.signal(signal.SIGCONT)
            elif fault == "disk full":
                # Half of the time for longer than a lease, which then cannot be renewed.
                with self._disk.full(nearly=self._random.random() < 0.3):
                    stop.wait(3 * outage)
            else:
                victim = {
                    "Redis killed": self._desk.redis,
                    "PostgreSQL crashed": self._desk.postgres,
                    "server killed": self._server,
                }[fault]
                victim.kill()
                stop.wait(outage)
                _start_again(victim)
        self._await_workers(len(self._workers))

    def _await_workers(self, least: int) -> None:
        """As a supervisor would, start again any worker that has ended."""

        def enough() -> bool:
            for worker in self._workers:
                if not worker.running:
                    self._starts[worker] = _times_ready(worker) + 1
                    worker.start()
            return len(self._ready()) >= least

        try:
            eventually(enough, timeout=300)
        except AssertionError:
            logs = "\n".join(worker.log[-2000:] for worker in self._workers)
            raise RuntimeError(f"The workers do not start:\n{logs}") from None

    def _ready(self) -> list[Process]:
        return [each for each in self._workers if _times_ready(each) >= self._starts[each]]

    def _busy_worker(self) -> Process:
        """The next worker to run a step, or any if none does."""
        by_pid = {worker.pid: worker for worker in self._ready()}
        for pid in self._log.follow("step", seconds=2):
            if pid in by_pid:
                return by_pid[pid]
        return next(iter(by_pid.values()))


def _start_again(process: Process, tries: int = 3) -> None:
    """A very busy machine can take too long over one start."""
    try:
        process.start()
    except RuntimeError:
        if tries == 1:
            raise
        _start_again(process, tries - 1)


def _times_ready(worker: Process) -> int:
    return int(worker.log.count("The worker is ready"))
