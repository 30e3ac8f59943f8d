"""Starts our own processes by forking one that has imported the large libraries already.

Importing them takes most of a process's start, and the tests start hundreds. The project's own
modules are still imported afresh, under each process's own environment.
"""

import contextlib
import functools
import math
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from tests.support.environment import clean_environment

# Python or the libraries read these as they start.
READ_EARLY = ("LANG", "LC_", "PYTHON", "TZ")
# Set this variable in an installation's `env` to have its processes start from nothing.
NEVER = "HITL_TEST_NO_FORK"

# Starting one process polls all the others, and only one reader can have an exit status.
_reaping = threading.Lock()


def start(command, stdin, stdout, stderr, *, cwd, env, start_new_session=False):
    """Like `Popen`, for a Python script with its arguments, or `-c` and code. Streams are paths."""
    streams = [(stdin, "rb"), (stdout, "ab"), (stderr, "ab")]
    early = [
        {name: value for name, value in each.items() if name.startswith(READ_EARLY)}
        for each in (env, clean_environment())
    ]
    if early[0] == early[1] and sys.platform == "linux" and not env.get(NEVER):
        return Forked(command, streams, cwd, env, start_new_session)
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(Path(path).open(mode)) for path, mode in streams]
        return subprocess.Popen(
            [sys.executable, *command],
            **dict(zip(["stdin", "stdout", "stderr"], files, strict=True)),
            cwd=cwd,
            env=env,
            start_new_session=start_new_session,
        )


class Forked:
    def __init__(self, command, *how):
        self.command = command
        self._process = _context().Process(target=_become, args=(command, *how))
        with _reaping:
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _reaping:
            return self._process.exitcode

    def wait(self, timeout=None):
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(self.command, timeout)
            time.sleep(0.02)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            # The fork server reaps a child at once, and tells us only afterwards.
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@functools.cache
def _context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.support.preloaded"])
    return context


def _become(command, streams, cwd, env, start_new_session):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    if start_new_session:
        os.setsid()
    for number, (path, mode) in enumerate(streams):
        with Path(path).open(mode) as file:
            os.dup2(file.fileno(), number)
    sys.argv, sys.stdin = command, os.fdopen(0, closefd=False)
    if command[0] == "-c":
        exec(command[1], {"__name__": "__main__"})
    else:
        runpy.run_path(command[0], run_name="__main__")
