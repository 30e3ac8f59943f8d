"""A queue whose threads work one at a time, for as long as the jobs are quick.

Threads that run Python side by side hand the interpreter over at every query, which can cost more
than the queries do. So a second thread joins in only once the first has had a head start on its
job, and is likely waiting for something.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Job = TypeVar("Job")
T = TypeVar("T")


@dataclass(eq=False)
class Taker:
    called: threading.Event = field(default_factory=threading.Event)
    # Whether it will look again by itself, when a head start is over.
    is_timing: bool = False


class Turns(Generic[Job]):
    def __init__(self, head_start: float) -> None:
        self._head_start = head_start
        self._jobs: deque[Job] = deque()
        # The last is the next to work, as its connection and caches are the warmest.
        self._idle: list[Taker] = []
        # When each thread that is at work began its job.
        self._began: dict[int, float] = {}
        self._is_closed = False
        self._lock = threading.Lock()

    def put(self, job: Job) -> None:
        with self._lock:
            self._jobs.append(job)
            self._call_next()

    def close(self) -> None:
        """Once no job is left, `take` gives None."""
        with self._lock:
            self._is_closed = True
            self._call_next()

    def take(self) -> Job | None:
        """Wait for a job, and for this thread's turn. Calling it again ends that job."""
        me = Taker()
        with self._lock:
            self._began.pop(threading.get_ident(), None)
            self._idle.append(me)
        while True:
            with self._lock:
                if self._is_closed and not self._jobs:
                    self._idle.remove(me)
                    self._call_next()
                    return None
                wait = None
                if self._jobs and self._idle[-1] is me:
                    latest = max(self._began.values(), default=-math.inf)
                    if (wait := latest + self._head_start - time.monotonic()) <= 0:
                        return self._begin()
                me.is_timing = wait is not None
                me.called.clear()
            me.called.wait(wait)

    def take_all(self, wanted: Callable[[Job], object]) -> list[Job]:
        """Those that wait, for a thread that can do them along with the job that it has."""
        with self._lock:
            taken = [job for job in self._jobs if wanted(job)]
            self._jobs = deque(job for job in self._jobs if not wanted(job))
        return taken

    def _begin(self) -> Job:
        self._idle.pop()
        self._began[threading.get_ident()] = time.monotonic()
        job = self._jobs.popleft()
        self._call_next()
        return job

    def _call_next(self) -> None:
        if self._idle and (not self._idle[-1].is_timing if self._jobs else self._is_closed):
            self._idle[-1].called.set()


def fulfil(future: Future[T], function: Callable[[], T]) -> None:
    if not future.set_running_or_notify_cancel():
        return
    try:
        future.set_result(function())
    except BaseException as error:
        future.set_exception(error)
