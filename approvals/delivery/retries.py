"""When to try again, and when to give up."""

import random
from datetime import timedelta

from workflows.lib.redaction import redact
from workflows.lib.values import column_text

# Seconds to wait after each failed attempt: about two days in all.
WAITS = (5, 15, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 24 * 3600)
MOST_ATTEMPTS = len(WAITS) + 1
# For mail and chat. The wait is short, because newer notices to the same reader wait too.
LONGEST_DIGEST_WAIT = timedelta(minutes=5)
GIVE_UP_AFTER = timedelta(days=2)
# The end of the error of a delivery that was answered with Retry-After.
ASKED_TO_WAIT = " It asked us to wait."


def wait_after(attempts: int) -> timedelta:
    """With jitter, so that what failed together does not come back together."""
    seconds = WAITS[min(max(attempts, 1), len(WAITS)) - 1]
    return timedelta(seconds=seconds * random.uniform(1, 1.2))


def explain(error: Exception) -> str:
    return column_text(redact(f"{type(error).__name__}: {error}".removesuffix(": ")), 500)
