"""Tells a full disk from the database's other faults, and remembers when it was last seen."""

import logging
import math
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from django.db import OperationalError, connection

logger = logging.getLogger(__name__)

POSTGRES_FULL = "53100"
# SQLite reports a used-up quota, and a file at its largest size, as a failure to write.
SQLITE_FULL = {"SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE"}
LEAST_FREE_BYTES = 1024 * 1024
# The disk counts as full for this long after a write has failed. Workers try every second.
REMEMBERED_SECONDS = 5
QUIET_SECONDS = 60

FULL, NEARLY_FULL = "disk full", "disk nearly full"

_seen_at = {FULL: -math.inf, NEARLY_FULL: -math.inf}
_logged_at = -math.inf


class TooLargeToFit(OperationalError):
    """A large write found no room. Small ones, such as decisions, may still have some."""


def lacks_room(error: BaseException | None) -> bool:
    cause = error and error.__cause__
    is_postgres = getattr(cause, "sqlstate", None) == POSTGRES_FULL
    return is_postgres or getattr(cause, "sqlite_errorname", None) in SQLITE_FULL


def says_full(error: BaseException | None) -> bool:
    """Like `lacks_room`, but it also notes and logs the answer."""
    global _logged_at
    if not lacks_room(error):
        return False
    now = _seen_at[NEARLY_FULL if isinstance(error, TooLargeToFit) else FULL] = time.monotonic()
    if now - _logged_at > QUIET_SECONDS:
        _logged_at = now
        why = str(error).strip().partition("\n")[0]
        logger.error("The database's disk is full (%s). Work goes on once there is room.", why)
    return True


def was_short() -> str:
    """`FULL` or `NEARLY_FULL` if a write of this process has just failed so. Else empty."""
    now = time.monotonic()
    return next((name for name, at in _seen_at.items() if now - at < REMEMBERED_SECONDS), "")


def shortage(reported: Iterable[str] = ()) -> str:
    """The worst that we saw or workers `reported`. Only SQLite's disk can be looked at."""
    if connection.vendor == "sqlite":
        folder = Path(connection.settings_dict["NAME"]).parent
        if shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
            return FULL
    known = {was_short(), *reported}
    return next((name for name in (FULL, NEARLY_FULL) if name in known), "")
