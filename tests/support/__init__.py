"""Real servers and installations for tests and benchmarks. Nothing here imports pytest."""

from tests.support.desk import PASSWORD, Account, Desk, Server
from tests.support.postgres import Postgres
from tests.support.processes import MissingProgram, Port, Process
from tests.support.redis import Redis
from tests.support.waiting import eventually

__all__ = [
    "PASSWORD",
    "Account",
    "Desk",
    "MissingProgram",
    "Port",
    "Postgres",
    "Process",
    "Redis",
    "Server",
    "eventually",
]
