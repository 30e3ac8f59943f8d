"""Small jobs that every worker repeats, such as deadlines and the outbox.

Each has a thread of its own, so a slow one holds up neither runs nor the others. Several workers
may be doing the same job at once.
"""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator

from django.db import connection

from workflows.db import disk
from workflows.db.threads import UNREACHABLE

logger = logging.getLogger(__name__)

Job = Callable[[], None]
_jobs: dict[Job, float] = {}
_importers: list[Callable[[], None]] = []


def found_by(importer: Callable[[], None]) -> None:
    """`importer` imports modules that have jobs. Only a worker calls it, which spares commands."""
    _importers.append(importer)


def every(*, seconds: float) -> Callable[[Job], Job]:
    def register(job: Job) -> Job:
        _jobs[job] = seconds
        return job

    return register


@contextlib.contextmanager
def running() -> Iterator[None]:
    """A job that is under way at the end is not waited for, so it must survive being cut off."""
    stop = threading.Event()
    for importer in _importers:
        importer()
    for job, seconds in _jobs.items():
        name = f"hitl-{job.__name__}"
        threading.Thread(target=_repeat, args=(job, seconds, stop), name=name, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _repeat(job: Job, seconds: float, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            job()
        except UNREACHABLE as error:
            # The worker logs a database that is down, and this logs one that is full.
            disk.says_full(error)
        except Exception:
            logger.exception("The periodic job %s failed, and will be tried again.", job.__name__)
        finally:
            # A pool lends its connections to others meanwhile. SQLite would read its schema again.
            if connection.vendor != "sqlite":
                connection.close()
        stop.wait(seconds)
    connection.close()
