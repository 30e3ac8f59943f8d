"""Stops `serve` and `worker` from starting on a set-up that cannot work, and says why."""

import contextlib
import ipaddress
import logging
import socket

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from hitl_site.server.same_key import SERVER, another_key_is_in_use
from workflows.db.statements import is_direct
from workflows.db.threads import POSTGRES_THREADS

logger = logging.getLogger(__name__)

SHORTEST_KEY = 32
FEWEST_CHARACTERS = 8


def check_server(host: str, *, with_worker: bool) -> None:
    """Call this before the first query."""
    if _is_every_address(host) and not settings.HITL_URL:
        raise ImproperlyConfigured(
            f"--host {host} listens on every address, but requests from other machines would get "
            "a 400, as the desk does not know its own name. Set HITL_URL to the address that "
            "people will open, such as https://desk.example.com."
        )
    _check_process(alone=with_worker)
    _name_connections(SERVER)


def check_worker() -> None:
    _check_process(alone=False)
    _name_connections("hitl worker")


def check_reach(*, alone: bool) -> None:
    if not (alone or _has_redis() or connection.vendor == "sqlite" or is_direct(connection)):
        raise ImproperlyConfigured(
            "Behind a connection pooler, separate servers and workers tell each other of changes "
            "through Redis. Set HITL_REDIS_URL, or run a single `hitl serve`, which has a worker."
        )


def check_other_servers() -> None:
    if connection.vendor == "postgresql" and another_key_is_in_use():
        raise ImproperlyConfigured(
            "Another server on this database has a different secret key, so each would sign "
            "out the other's users. Give all of them the same HITL_SECRET_KEY. To change the "
            "key, stop every server first."
        )


def _check_process(*, alone: bool) -> None:
    key = settings.SECRET_KEY
    if len(key) < SHORTEST_KEY or len(set(key)) < FEWEST_CHARACTERS:
        raise ImproperlyConfigured(
            f"HITL_SECRET_KEY is too easy to guess. Use at least {SHORTEST_KEY} random characters, "
            "such as those from: openssl rand -hex 32"
        )
    if connection.vendor == "sqlite":
        if not alone and not _has_redis():
            logger.warning(
                "Without HITL_REDIS_URL, pages and separate workers poll for changes. "
                "On SQLite, all of them must run on this machine."
            )
    elif connection.settings_dict["OPTIONS"]["pool"]["max_size"] <= POSTGRES_THREADS:
        raise ImproperlyConfigured(
            f"HITL_DATABASE_POOL must be above {POSTGRES_THREADS}. Each process keeps that many "
            "connections for runs, and would have none left for anything else."
        )


def _has_redis() -> bool:
    return "redis" in settings.CHANNEL_LAYERS["default"]["BACKEND"]


def _is_every_address(host: str) -> bool:
    with contextlib.suppress(OSError):  # "0" and "0.0" are spellings of 0.0.0.0.
        return not any(socket.inet_aton(host))
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_unspecified
    return not host


def _name_connections(name: str) -> None:
    if connection.vendor == "postgresql":
        connection.settings_dict["OPTIONS"].setdefault("application_name", name)
