"""How log lines are written: with the run's id, without secrets, and one to a record."""

import contextlib
import logging
import re
import threading
import time

from django.db import InterfaceError, OperationalError

from workflows.lib.current_run import current_run
from workflows.lib.redaction import redact

# Line breaks, terminal escapes, and the marks that reverse the text after them.
CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
SERVES_REQUESTS = {"approvals", "daphne", "django", "hitl_site"}
QUIET_SECONDS = 60

logger = logging.getLogger(__name__)
# Held from when we log that the database is down until we log that it is back.
_said_down = threading.Lock()


class Formatter(logging.Formatter):
    """Only a record's first line starts in the first column, so no text can pose as a record."""

    def format(self, record: logging.LogRecord) -> str:
        outage = _outage(record)
        message = outage or record.getMessage()
        if not message.startswith(tag := _run_tag()):
            message = tag + message
        lines = [redact(f"{self.formatTime(record)} {record.levelname} {record.name} {message}")]
        trace = self.formatException(record.exc_info) if record.exc_info and not outage else ""
        for block in filter(None, [trace, record.stack_info]):
            lines += [f"  | {line}" for line in redact(block).split("\n")]
        return "\n".join(CONTROLS.sub(lambda found: ascii(found[0])[1:-1], each) for each in lines)


def _run_tag() -> str:
    return f"run={run_id} " if (run_id := current_run.get()) else ""


def _outage(record: logging.LogRecord) -> str:
    """What to say instead, if the record is of a request that could not use the database."""
    if record.name.partition(".")[0] not in SERVES_REQUESTS or _run_tag():
        return ""
    message = "Requests get a 503, as the database cannot be used"
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, OperationalError | InterfaceError):
        return f"{message}: " + str(error).strip().partition("\n")[0]
    return f"{message}." if getattr(record, "status_code", None) == 503 else ""


class OneLinePerOutage(logging.Filter):
    """Without a database, every request, socket and reconnection would log the same failure."""

    def __init__(self) -> None:
        super().__init__()
        self._quiet_until: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name == "psycopg.pool":
            # Only the pool knows the cause. Its other warnings are about clearing up.
            return str(record.msg).startswith("error connecting") and self._is_due("pool")
        if not _outage(record):
            return True
        if due := self._is_due("requests"):
            _said_down.acquire(blocking=False)
        return due

    def _is_due(self, source: str) -> bool:
        now = time.monotonic()
        if due := now >= self._quiet_until.get(source, now):
            self._quiet_until[source] = now + QUIET_SECONDS
        return due


def note_database_works() -> None:
    """Log that the database is back, once for each time that it was logged as down."""
    with contextlib.suppress(RuntimeError):  # The lock was not held.
        _said_down.release()
        logger.warning("The database is back. Requests are served again.")
