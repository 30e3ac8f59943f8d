"""One isolated installation, driven through its real command, pages and API."""

import contextlib
import functools
import json
import sqlite3
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import httpx
from django.contrib.auth.hashers import PBKDF2PasswordHasher

from tests.support import forking
from tests.support.environment import clean_environment
from tests.support.processes import Port, Process, PythonProcess
from tests.support.redis import Redis
from tests.support.waiting import TIMEOUT

HITL = Path(sys.executable).with_name("hitl")
SET_UP = "import django, hitl_site.cli\nwith hitl_site.cli.importing(): django.setup()"
SETTINGS = {"DJANGO_SETTINGS_MODULE": "hitl_site.settings"}
PASSWORD = "only-for-these-tests"


@dataclass(frozen=True)
class Account:
    name: str
    token: str
    password: str = PASSWORD


class Server(Process):
    def __init__(self, command, log_file, port, **options):
        super().__init__([*command, "--port", port], log_file, **options)
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def ready(self):
        try:
            return httpx.get(f"{self.url}/healthz", trust_env=False).is_success
        except httpx.TransportError:
            return False


class OwnServer(PythonProcess, Server):
    """A server in this Python's environment."""


class Desk:
    """On SQLite, or, given a running `Postgres`, on a new database there and a Redis of its own.

    `env` holds the variables of the processes that start from now on, and None unsets one.
    Close it, or use it as a context manager, to end and remove all that it made.
    """

    def __init__(self, postgres=None, *, migrated=True, env=None):
        self.postgres, self.redis = postgres, None
        self.accounts, self.processes = {}, []
        with contextlib.ExitStack() as self._cleanup:
            folder = self._own(tempfile.TemporaryDirectory(prefix="hitl-desk-"))
            self.directory = Path(folder).resolve()
            self.data_dir = self.directory / "data"
            # The same on any machine: a worker and a web process.
            self.env = {"HITL_DATA_DIR": self.data_dir, "HITL_PROCESSES": 2}
            self.port = self._new_port()
            self.url = f"http://127.0.0.1:{self.port}"
            self._create_database(migrated)
            self.env.update(env or {})
            self._cleanup = self._cleanup.pop_all()

    def config(self, graphs, **rest):
        """Writes langgraph.json in `directory`, where the commands run."""
        file = self.directory / "langgraph.json"
        file.write_text(json.dumps({"graphs": graphs, **rest}))
        return file

    def hitl(self, *args, input=None, env=None, check=False, timeout=TIMEOUT):
        return self._run([HITL, *args], input, env, check, timeout)

    def python(self, code, *, input=None, timeout=TIMEOUT):
        """Runs `code` with Django set up on this installation, and returns what it printed."""
        return self._run(_python(code), input, SETTINGS, True, timeout).stdout

    def open_python(self, code, **options):
        """Like `python`, but returns the `Popen`, which the caller must end."""
        return subprocess.Popen(
            [sys.executable, *_python(code)], **options, **self._options(SETTINGS)
        )

    def serve(self, *args, env=None):
        """Starts a server at `url`, or on another port while one is running there."""
        taken = any(p.running and getattr(p, "port", None) == self.port for p in self.processes)
        port = self._new_port() if taken else self.port
        # One web process either way, as limits and pools are each process's own.
        env = ({"HITL_PROCESSES": 1} if "--no-worker" in args else {}) | (env or {})
        return self._start(OwnServer, ["serve", *args], env, port=port)

    def worker(self, *args, env=None):
        return self._start(PythonProcess, ["worker", *args], env)

    def add_user(self, name, *groups, admin=False):
        return self.add_users({name: groups}, admins=[name] if admin else [])[name]

    def add_users(self, groups_by_name, *, admins=()):
        """Makes all the accounts in one process. Returns each `Account` by name."""
        rows = [
            {
                "username": name,
                "email": f"{name}@example.com",
                "password": _password_hash(),
                "is_staff": name in admins,
                "is_superuser": name in admins,
                "groups": [groups] if isinstance(groups, str) else list(groups),
            }
            for name, groups in (dict.fromkeys(admins, ()) | groups_by_name).items()
        ]
        code = "from tests.support.accounts import main; main()"
        tokens = json.loads(self.python(code, input=json.dumps(rows)).splitlines()[-1])
        added = {name: Account(name, token) for name, token in tokens.items()}
        self.accounts.update(added)
        return added

    def api(self, name, server=None):
        client = httpx.Client(
            base_url=f"{(server or self).url}/api/v1",
            headers={"Authorization": f"Bearer {self.accounts[name].token}"},
            timeout=TIMEOUT,
            trust_env=False,
        )
        self._cleanup.callback(client.close)
        return client

    def close(self):
        self._cleanup.close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def _own(self, resource):
        return self._cleanup.enter_context(resource)

    def _new_port(self):
        port = Port()
        self._cleanup.callback(port.release)
        return port.number

    def _create_database(self, migrated):
        template = _template(self.postgres) if migrated else None
        if self.postgres:
            self.redis = self._own(Redis())
            url = self.postgres.create_database(template)
            self._cleanup.callback(
                lambda: self.postgres.running and self.postgres.drop_database(url)
            )
            self.env.update(HITL_DATABASE_URL=url, HITL_REDIS_URL=self.redis.url)
        elif template:
            self.data_dir.mkdir(mode=0o700)
            (self.data_dir / "hitl.sqlite3").write_bytes(template)

    def _options(self, env):
        merged = {**clean_environment(), **self.env, **(env or {})}
        variables = {name: str(value) for name, value in merged.items() if value is not None}
        return {"cwd": self.directory, "env": variables}

    def _run(self, command, input, env, check, timeout):
        command = [str(part) for part in command]
        with tempfile.TemporaryDirectory() as folder:
            streams = [Path(folder, name) for name in ("in", "out", "errors")]
            streams[0].write_text(input or "")
            # With no terminal, a password prompt reads `input` and not the developer's keyboard.
            child = forking.start(command, *streams, start_new_session=True, **self._options(env))
            try:
                status = child.wait(timeout)
            finally:
                child.kill()
                child.wait()
            outputs = [each.read_text() for each in streams[1:]]
        result = subprocess.CompletedProcess(command, status, *outputs)
        if check and result.returncode:
            raise RuntimeError(f"{result.args} exited with {result.returncode}:\n{result.stderr}")
        return result

    def _start(self, kind, args, env, **options):
        log_file = self.directory / f"{args[0]}-{len(self.processes)}.log"
        process = kind([HITL, *args], log_file, **options, **self._options(env))
        self.processes.append(process)
        self._cleanup.callback(process.kill)
        return process.start()


def _python(code):
    return ["-c", f"{SET_UP}\n{code}"]


@functools.cache
def _template(postgres):
    """A migrated database to copy: its URL on PostgreSQL, and its bytes on SQLite."""
    with Desk(postgres, migrated=False) as desk:
        desk.hitl("migrate", check=True)
        if postgres:
            return postgres.create_database(desk.env["HITL_DATABASE_URL"])
        with contextlib.closing(sqlite3.connect(desk.data_dir / "hitl.sqlite3")) as database:
            return database.serialize()


@functools.cache
def _password_hash():
    """Hashed once, at full strength: the server would rehash a cheaper one on signing in."""
    hasher = PBKDF2PasswordHasher()
    return hasher.encode(PASSWORD, hasher.salt())
