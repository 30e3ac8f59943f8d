import os
import pwd
import re
import secrets
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
from psycopg import sql

from tests.support.processes import Port, Service, find_program

PLACES = [
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
]


class Postgres(Service):
    """A private PostgreSQL. Its data outlives `stop` and `kill`, until `close`."""

    # SIGTERM would wait for every client to leave.
    stop_signal = signal.SIGINT
    # Every backend dies with no checkpoint, and the next start runs crash recovery.
    # SIGKILL would reach only the parent, and leak its shared memory.
    kill_signal = signal.SIGQUIT

    def __init__(self, *, fsync=False):
        self._programs = _find_programs()
        self._password = secrets.token_hex(12)
        port = Port()
        directory = Path(tempfile.mkdtemp(prefix="hitl-postgres-"))
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": port.number,
            "unix_socket_directories": "",
            "max_connections": 300,
            "fsync": "on" if fsync else "off",
        }
        command = [self._programs / "postgres", "-D", directory / "data"]
        command += [f"--{name}={value}" for name, value in settings.items()]
        super().__init__(command, directory, port, **_unprivileged(directory))
        self.url = self.url_of("postgres")

    def url_of(self, database):
        return f"postgresql://hitl:{self._password}@127.0.0.1:{self.port}/{database}"

    def create_database(self, template=None):
        """Returns the URL of a new database: empty, or a copy of the one at the URL `template`."""
        url = self.url_of(f"desk_{secrets.token_hex(6)}")
        source = template or self.url_of("template1")
        self._execute("CREATE DATABASE {} TEMPLATE {}", url, source)
        return url

    def drop_database(self, url):
        self._execute("DROP DATABASE {} WITH (FORCE)", url)

    def start(self):
        if not (self.directory / "data").exists():
            self._create_cluster()
        return super().start()

    def ready(self):
        try:
            psycopg.connect(self.url, connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True

    def _execute(self, statement, *urls):
        names = [sql.Identifier(url.rpartition("/")[2]) for url in urls]
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(sql.SQL(statement).format(*names))

    def _create_cluster(self):
        password_file = self.directory / "password"
        password_file.write_text(self._password)
        password_file.chmod(0o644)
        locale = "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"
        command = [self._programs / "initdb", "--pgdata=data", "--no-sync", "--username=hitl"]
        command += ["--auth=scram-sha-256", "--pwfile=password", f"--locale={locale}"]
        result = subprocess.run(command, capture_output=True, text=True, **self.options)
        if result.returncode:
            raise RuntimeError(f"initdb failed:\n{result.stderr}")


class Pooler(Service):
    """A PgBouncer in front of `postgres`, whose clients take turns on up to `size` connections."""

    def __init__(self, postgres, size=1):
        program = find_program(["pgbouncer"], "Install it: `apt install pgbouncer`.")
        port, directory = Port(), Path(tempfile.mkdtemp(prefix="hitl-pooler-"))
        (directory / "users").write_text(f'"hitl" "{postgres._password}"')
        (directory / "pooler.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port.number}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {directory / 'users'}\n"
            f"pool_mode = transaction\ndefault_pool_size = {size}\nserver_round_robin = 1\n"
        )
        command = [program, directory / "pooler.ini"]
        super().__init__(command, directory, port, **_unprivileged(directory))
        self._postgres = postgres
        self.url = self.through(postgres.url)

    def through(self, url):
        return url.replace(f":{self._postgres.port}/", f":{self.port}/")

    ready = Postgres.ready


def _find_programs():
    places = [place for pattern in PLACES for place in Path("/").glob(pattern)]
    places.sort(key=lambda place: [int(n) for n in re.findall(r"\d+", str(place))], reverse=True)
    advice = "Install PostgreSQL: `apt install postgresql` or `brew install postgresql`."
    return find_program(["postgres"], advice, places).resolve().parent


def _unprivileged(directory):
    """PostgreSQL refuses to run as root. Returns options for Popen."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    os.chown(directory, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
