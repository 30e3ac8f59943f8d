"""What every measure is given, and what it gives back."""

import json
import math
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.speed.peers import Peers, environment
from tests.support import Desk, Postgres, forking

GRAPHS = {
    "order_risk": "hitl_site.examples.order_risk:graph",
    "slow": "benchmarks.speed.graphs:slow",
    "blocking": "benchmarks.speed.graphs:blocking",
    "chat": "benchmarks.speed.graphs:chat",
}
HOUR = 3600


@dataclass(frozen=True)
class Sizes:
    rounds: int
    samples: int
    seconds: float
    clients: int
    turns: tuple[int, int]
    open_pages: tuple[int, ...]
    backlog: int
    approvals: tuple[int, int]
    waiting: tuple[int, int]
    orders: int


FULL = Sizes(3, 60, 8, 20, (20, 200), (1, 50, 500), 300, (1000, 1_000_000), (200, 20_000), 3000)
QUICK = Sizes(1, 2, 0.2, 2, (1, 2), (1, 2), 4, (20, 40), (2, 4), 4)


@dataclass(frozen=True)
class Figure:
    measure: str
    unit: str
    ours: float
    against: str = ""
    theirs: float | None = None
    at_most: float | None = None
    at_least: float | None = None

    @property
    def ratio(self) -> float | None:
        return self.ours / self.theirs if self.theirs else None

    @property
    def margin(self) -> float | None:
        """How many times better than its target the ratio is. Below 1, it falls short."""
        if self.ratio is None:
            return None
        if self.at_most:
            return self.at_most / self.ratio if self.ratio else math.inf
        return self.ratio / self.at_least if self.at_least else None


@dataclass(frozen=True)
class Bench:
    sizes: Sizes
    postgres: Postgres
    databases: list[str]
    peers: Peers | None
    # A file of orders to import, in place of made-up ones.
    orders: Path | None = None

    def desk(self, database: str, *, of_release: bool = False) -> Desk:
        desk = Desk(self.postgres if database == "PostgreSQL" else None, migrated=not of_release)
        desk.config(GRAPHS)
        # A server on its own needs no Redis, and is left to choose its number of processes.
        desk.env |= {"HITL_REDIS_URL": None, "HITL_PROCESSES": None}
        if of_release and self.peers:
            desk.env["PYTHONPATH"] = self.peers.release
            desk.hitl("migrate", check=True)
        # One account stands in for all the clients.
        desk.env |= {"HITL_REQUESTS_PER_MINUTE": 10**6, "HITL_SOCKETS_PER_ACCOUNT": 10**4}
        # A fork would hold libraries that a real server does not.
        desk.env |= {"HITL_LOG_LEVEL": "WARNING", forking.NEVER: self.sizes is FULL or None}
        return desk

    def desks(self) -> Iterator[tuple[str, Desk]]:
        for database in self.databases:
            with self.desk(database) as desk:
                yield database, desk

    def peer_command(self, module: str, *arguments: object) -> list[str]:
        return [
            str(self.peers and self.peers.python),
            "-m",
            f"benchmarks.speed.{module}",
            *map(str, arguments),
        ]

    def peer(self, module: str, *arguments: object) -> Any:
        """Runs one of our modules among the peers, and reads any JSON that it prints last."""
        command = self.peer_command(module, *arguments)
        done = subprocess.run(command, env=environment(), capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{module} failed:\n{done.stderr}")
        return json.loads(done.stdout.splitlines()[-1]) if done.stdout else None


def inside(desk: Desk, module: str, function: str, *arguments: object) -> Any:
    """Calls a function of ours inside the installation. Its result must be JSON."""
    code = (
        f"import json; from benchmarks.speed.{module} import {function}\n"
        f"print(json.dumps({function}(*{arguments!r})))"
    )
    return json.loads(desk.python(code, timeout=HOUR).splitlines()[-1])
