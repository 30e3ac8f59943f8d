"""Tells a full disk from the database's other faults, and remembers when it was last seen."""

import logging
import math
import shutil
import time
from pathlib import Path

from django.db import connection

logger = logging.getLogger(__name__)

POSTGRES_FULL = "53100"
# SQLite reports a used-up quota, and a file at its largest size, as a failure to write.
SQLITE_FULL = {"SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE"}
LEAST_FREE_BYTES = 1024 * 1024
# The disk counts as full for this long after a write has failed. Workers try every second.
REMEMBERED_SECONDS = 5
QUIET_SECONDS = 60

_seen_at = _logged_at = -math.inf


def says_full(error: BaseException | None) -> bool:
    """Whether the database refused a write for want of room. If so, that is noted and logged."""
    global _seen_at, _logged_at
    cause = error and error.__cause__
    is_postgres = getattr(cause, "sqlstate", None) == POSTGRES_FULL
    if not (is_postgres or getattr(cause, "sqlite_errorname", None) in SQLITE_FULL):
        return False
    _seen_at = time.monotonic()
    if _seen_at - _logged_at > QUIET_SECONDS:
        _logged_at = _seen_at
        why = str(error).strip().partition("\n")[0]
        logger.error("The database's disk is full (%s). Work goes on once there is room.", why)
    return True


def was_full(within: float = REMEMBERED_SECONDS) -> bool:
    """Whether a write of this process has failed for want of room in the last so many seconds."""
    return time.monotonic() - _seen_at < within


def is_full() -> bool:
    """As far as this process can tell. Only SQLite's disk can be looked at."""
    if connection.vendor != "sqlite":
        return was_full()
    folder = Path(connection.settings_dict["NAME"]).parent
    return was_full() or shutil.disk_usage(folder).free < LEAST_FREE_BYTES
