"""Gives a test process a Django of its own, well away from the user's real installation."""

import atexit
import functools
import os
import runpy
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import unquote, urlsplit

import django
from django.apps import apps
from django.conf import ENVIRONMENT_VARIABLE, settings
from django.core import mail
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import connection, connections

from approvals.testing.snapshots import Snapshot
from workflows.errors import Refused

SETTINGS = "hitl_site.settings"

_lock = threading.Lock()


def call(name: str, *args: Any) -> Snapshot:
    """Call a function of `driver`, on a thread where no test's event loop is running."""
    __tracebackhide__ = True
    with _lock, ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(_call, name, args).result()
        except Refused as refusal:
            # The mistake is on the test's own line, and our frames would bury it.
            refusal.__traceback__ = None
            raise


def _call(name: str, args: tuple[Any, ...]) -> Snapshot:
    try:
        if _own_directory() is None:
            _require_a_test_database()
        # Not at the top, as models cannot be imported before Django is set up.
        snapshot: Snapshot = getattr(import_module("approvals.testing.driver"), name)(*args)
        return snapshot
    finally:
        if settings.configured:
            connections.close_all()


@functools.cache
def _own_directory() -> Path | None:
    """Set Django up, unless the test suite has done so."""
    if settings.configured:
        return None
    directory = Path(tempfile.mkdtemp(prefix="hitl-testing-"))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    # An empty project, or the settings would read the .env that the user's own one names.
    (config := directory / "langgraph.json").write_text('{"graphs": {}}')
    variables = {k: v for k, v in os.environ.items() if not k.startswith("HITL_")}
    variables |= {"HITL_DATA_DIR": str(directory), "HITL_CONFIG": str(config)}
    variables.pop(ENVIRONMENT_VARIABLE, None)
    with mock.patch.dict(os.environ, variables, clear=True):
        # Run afresh: an imported copy would hold the real database.
        values = {k: v for k, v in runpy.run_module(SETTINGS).items() if k.isupper()}
        values["DATABASES"]["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
        values["EMAIL_BACKEND"] = "django.core.mail.backends.locmem.EmailBackend"
        values["LOGGING_CONFIG"] = None  # Logging stays as the test suite set it.
        settings.configure(**values)
        django.setup()
    call_command(migrate.Command(), interactive=False, verbosity=0)
    return directory


def _require_a_test_database() -> None:
    if not (apps.ready and apps.is_installed("approvals")):
        raise ImproperlyConfigured(
            "Django is already set up for another project, and a process can hold only one. "
            "Add the desk's apps to it (docs/embedding.md), or run the tests that use "
            "approvals.testing apart, without Django settings."
        )
    database = connection.settings_dict
    name = str(database["NAME"])
    if name == ":memory:" or "mode=memory" in name:
        # In a shared in-memory database a thread fails on another's lock. On a file it waits.
        raise ImproperlyConfigured(
            "The worker cannot share a SQLite database that is in memory. Put the test database "
            'in a file: DATABASES["default"]["TEST"] = {"NAME": BASE_DIR / "test.sqlite3"}'
        )
    real = unquote(urlsplit(os.environ.get("HITL_DATABASE_URL", "")).path).lstrip("/")
    for_tests = name == str(database["TEST"]["NAME"]) or (name.startswith("test_") and name != real)
    # Django's test runner and pytest-django both add `outbox`.
    if not (for_tests and hasattr(mail, "outbox")):
        raise ImproperlyConfigured(
            f"Django is already set up on “{name}”, and approvals.testing only writes to a test "
            "database. Use no Django settings, or the transactional_db fixture."
        )
