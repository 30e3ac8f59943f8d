"""The time by the database's clock, so that machines need not agree on it.

Deadlines, claims, undo and the audit trail all go by `now`. It asks the database only now and
then, and in between adds the difference to this machine's time. SQLite has no clock but ours.
"""

import math
import time
from datetime import datetime, timedelta
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

ASK_EVERY_SECONDS = 10
# A smaller difference is left alone, so that times do not jitter with each answer's delay.
CLOSE_ENOUGH_SECONDS = 0.25

# The database's time less `time.monotonic()`, which nobody can set. None until it has been asked.
_origin: float | None = None
_asked_at = -math.inf
# This machine's time less `time.monotonic()`, when the database was asked.
_own_origin = 0.0


def now() -> datetime:
    ahead = 0.0 if _origin is None else _origin - _own()
    is_off = abs(ahead) > CLOSE_ENOUGH_SECONDS
    return timezone.now() + timedelta(seconds=ahead if is_off else 0)  # noqa: TID251


def follow(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    """Receives `connection_created`, which a pool sends each time that it lends a connection."""
    global _origin, _asked_at, _own_origin
    if connection.vendor != "postgresql" or connection.alias != "default":
        return
    # Our clock was set, or the machine has slept, in which case `time.monotonic()` stood still.
    has_jumped = abs(_own() - _own_origin) > CLOSE_ENOUGH_SECONDS
    if not has_jumped and time.monotonic() - _asked_at < ASK_EVERY_SECONDS:
        return
    before = time.monotonic()
    with connection.wrap_database_errors:
        query = "SELECT extract(epoch FROM clock_timestamp())::float8"
        [theirs] = connection.connection.execute(query).fetchone()
    _asked_at, _own_origin = time.monotonic(), _own()
    # It was read somewhere between those two moments. Of what that allows, change the least.
    so_far = _own_origin if _origin is None else _origin
    _origin = min(max(so_far, theirs - _asked_at), theirs - before)


def _own() -> float:
    # A thread can lose the processor between two readings, which would look like a jump.
    while True:
        before, wall, after = time.monotonic(), time.time(), time.monotonic()
        if after - before < CLOSE_ENOUGH_SECONDS / 10:
            return wall - after
