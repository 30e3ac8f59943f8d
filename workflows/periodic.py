"""Small jobs that every worker repeats, such as deadlines and the outbox.

Each has a thread of its own, so a slow one holds up neither runs nor the others. Several workers
may be doing the same chore at once.
"""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator

from django.db import connection

from workflows.db.threads import UNREACHABLE

logger = logging.getLogger(__name__)

Chore = Callable[[], None]
_chores: dict[Chore, float] = {}


def every(*, seconds: float) -> Callable[[Chore], Chore]:
    def register(chore: Chore) -> Chore:
        _chores[chore] = seconds
        return chore

    return register


@contextlib.contextmanager
def running() -> Iterator[None]:
    """A chore that is under way at the end is not waited for, so it must survive being cut off."""
    stop = threading.Event()
    for chore, seconds in _chores.items():
        name = f"hitl-{chore.__name__}"
        threading.Thread(
            target=_repeat, args=(chore, seconds, stop), name=name, daemon=True
        ).start()
    try:
        yield
    finally:
        stop.set()


def _repeat(chore: Chore, seconds: float, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            chore()
        except UNREACHABLE:
            pass  # The worker has already said so.
        except Exception:
            logger.exception("The chore %s failed, and will be tried again.", chore.__name__)
        finally:
            connection.close()
        stop.wait(seconds)
