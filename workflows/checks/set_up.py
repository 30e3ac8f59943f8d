"""Checks the settings that the engine needs. These run before most commands, so they are quick."""

import importlib.util
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning
from django.db import DEFAULT_DB_ALIAS, connection, router

from workflows import conf, pubsub
from workflows.db import sqlite
from workflows.lib.secret_values import masked
from workflows.models import Run

IN_MEMORY = "channels.layers.InMemoryChannelLayer"


def check_set_up(**kwargs: Any) -> list[CheckMessage]:
    wrong = wrong_settings(conf, "workflows.E004")
    return [*wrong, *_database(), *([] if wrong else _graphs()), *_channel_layer()]


def wrong_settings(module: ModuleType, id: str) -> list[CheckMessage]:
    """An error for each setting in this `conf` module whose value is not acceptable."""
    known = [each for each in vars(module).values() if isinstance(each, conf.Setting)]
    shown = masked({each.name: each.value for each in known})
    return [
        Error(
            f"{each.name} must be {each.must_be}, not {shown[each.name]!r}.",
            f"Its default is {each.default!r}.",
            id=id,
        )
        for each in known
        if not each.accepts(each.value)
    ]


def _database() -> Iterator[CheckMessage]:
    if not settings.USE_TZ:
        yield Error(
            "HITL Desk needs USE_TZ, as leases and deadlines compare times across machines.",
            "Set USE_TZ = True, which is Django's default.",
            id="workflows.E005",
        )
    is_default = router.db_for_read(Run) == router.db_for_write(Run) == DEFAULT_DB_ALIAS
    if connection.vendor not in ("postgresql", "sqlite") or not is_default:
        yield Error(
            "HITL Desk reads and writes the default database, which must be PostgreSQL or SQLite.",
            "Have your routers send the apps workflows, approvals and delivery to 'default'.",
            id="workflows.E006",
        )
    if sqlite.writers_may_fail():
        yield Warning(
            "On SQLite, your own transactions can fail with “database is locked” while the worker "
            "writes.",
            'Add "OPTIONS": {"transaction_mode": "IMMEDIATE"} to the default database.',
            id="workflows.W006",
        )


def _graphs() -> Iterator[CheckMessage]:
    if conf.PROJECT.value:
        return  # `hitl check` loads these.
    hint = 'Name each graph as in HITL_GRAPHS = {"refund": "shop.graphs:refund"}.'
    if not conf.GRAPHS.value:
        yield Warning("HITL_GRAPHS names no graph, so no run can start.", hint, id="workflows.W007")
    for name, entry in conf.GRAPHS.value.items():
        if not _may_exist(entry.get("path") if isinstance(entry, dict) else entry):
            message = f"HITL_GRAPHS has {entry!r} for “{name}”, which cannot be found."
            yield Warning(message, hint, id="workflows.W007")


def _may_exist(target: Any) -> bool:
    """Whether the graph's module exists. It is not imported, as it may need tables not yet made."""
    module, _, name = target.rpartition(":") if isinstance(target, str) else ("", "", "")
    if module.endswith(".py") or "/" in module:
        return True
    try:
        return bool(module and name and importlib.util.find_spec(module))
    except (ImportError, ValueError):
        return False


def _channel_layer() -> Iterator[CheckMessage]:
    alias = pubsub.layer_alias()
    if alias is None or settings.CHANNEL_LAYERS[alias].get("BACKEND") == IN_MEMORY:
        yield Warning(
            "No channel layer joins the server and the worker, so both poll for changes.",
            "For live updates, give CHANNEL_LAYERS a 'default' or a 'hitl' entry with the backend "
            "channels_redis.pubsub.RedisPubSubChannelLayer.",
            id="workflows.W008",
        )
