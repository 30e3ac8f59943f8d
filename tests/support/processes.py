"""Finding programs, choosing ports, and child processes that can be restarted."""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from tests.support import forking
from tests.support.waiting import TIMEOUT, eventually

USUAL_PLACES = ["/usr/local/bin", "/opt/homebrew/bin", "/usr/sbin", "/snap/bin"]


class MissingProgram(Exception):
    """The message says what to install."""


def find_program(names, advice, places=()):
    path = os.pathsep.join([*os.get_exec_path(), *map(str, places), *USUAL_PLACES])
    for name in names:
        if found := shutil.which(name, path=path):
            return Path(found)
    raise MissingProgram(f"{names[0]} was not found. {advice}")


def family(pid):
    """A process, and all that it has started. Outside Linux, only itself."""
    found = [pid]
    for listed in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):  # It has just ended.
            found += [each for child in listed.read_text().split() for each in family(int(child))]
    return found


class Port:
    """A free loopback port that stays ours while its server restarts.

    It lies below the range that outgoing connections draw from, and holding its UDP twin
    keeps other test runs on this machine from choosing it.
    """

    def __init__(self):
        for _ in range(100):
            self.number = 20_000 + secrets.randbelow(12_000)
            self._claim = socket.socket(type=socket.SOCK_DGRAM)
            try:
                self._claim.bind(("127.0.0.1", self.number))
                with socket.socket() as trial:
                    trial.bind(("127.0.0.1", self.number))
            except OSError:
                self._claim.close()
            else:
                return
        raise RuntimeError("Found no free port on 127.0.0.1.")

    def release(self):
        self._claim.close()


class Process:
    """A child process whose output, over all of its starts, goes to one file."""

    stop_signal = signal.SIGTERM
    kill_signal = signal.SIGKILL

    def __init__(self, command, log_file, **options):
        self.command = [str(part) for part in command]
        self.log_file = log_file
        self.options = options
        self._child = None

    @property
    def pid(self):
        return self._child.pid

    @property
    def returncode(self):
        return self._child.poll()

    @property
    def running(self):
        return self._child is not None and self._child.poll() is None

    @property
    def log(self):
        return self.log_file.read_text(errors="replace") if self.log_file.exists() else ""

    def ready(self):
        """Whether it can take work. Servers override this."""
        return True

    def start(self):
        if self.running:
            raise RuntimeError(f"{self} is already running.")
        self._child = self._launch()
        try:
            eventually(self._came_up)
        except AssertionError:
            self.kill()
            raise RuntimeError(f"{self} never became ready:\n{self.log}") from None
        return self

    def signal(self, number):
        if self.running:
            self._child.send_signal(number)

    def wait(self, timeout=TIMEOUT):
        """Waits for it to end, and returns its exit code."""
        try:
            return self._child.wait(timeout) if self._child else None
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()
            raise RuntimeError(f"{self} did not end within {timeout} s:\n{self.log}") from None

    def stop(self):
        """Ends it in good order, and returns its exit code."""
        return self._end(self.stop_signal)

    def kill(self):
        """Ends it as a crash would."""
        return self._end(self.kill_signal)

    def restart(self):
        self.stop()
        return self.start()

    def _launch(self):
        with self.log_file.open("ab") as log:
            return subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options
            )

    def _end(self, number):
        self.signal(number)
        # A test may have frozen it.
        self.signal(signal.SIGCONT)
        return self.wait()

    def _came_up(self):
        if self.ready():
            return True
        if not self.running:
            raise RuntimeError(f"{self} exited with {self.returncode}:\n{self.log}")
        return False

    def __str__(self):
        return " ".join([Path(self.command[0]).name, *self.command[1:]])


class PythonProcess(Process):
    """Its command is a Python script, and its options are `cwd` and `env`."""

    def _launch(self):
        return forking.start(self.command, os.devnull, self.log_file, self.log_file, **self.options)


class Service(Process):
    """A server with its own port and directory. As a context manager, it starts and is removed."""

    def __init__(self, command, directory, port, **options):
        super().__init__(command, directory / "log", cwd=directory, **options)
        self.directory = directory
        self.port = port.number
        self._port = port

    def close(self):
        try:
            self.kill()
        finally:
            self._port.release()
            shutil.rmtree(self.directory, ignore_errors=True)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *error):
        self.close()
