import time

# Only a failing test waits this long, so it can allow for a very busy machine.
TIMEOUT = 90


def eventually(check, timeout=TIMEOUT):
    """Calls `check` until it returns something true, and returns that.

    An AssertionError counts as "not yet". Any other exception ends the wait.
    """
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        cause = None
        try:
            if last := check():
                return last
        except AssertionError as error:
            last = cause = error
        if time.monotonic() >= deadline:
            raise AssertionError(f"Still not true after {timeout} s. Last: {last!r}") from cause
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
