"""Servers, installations and the browser. docs/contributing.md describes these fixtures."""

import contextlib
import gc
import os
import signal
from unittest import mock

import pytest
from django.conf import settings
from django.db import connections

from hitl_site.config import environment
from tests import support
from tests.support import Desk, MissingProgram, Postgres, Redis
from tests.support.browser import Pages, launch_chromium
from workflows.management.startup import GARBAGE_THRESHOLD

pytest_plugins = ["tests.fixtures"]

DESKS = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption(
        "--postgres",
        action="store_true",
        help="run on a PostgreSQL and a Redis that the suite starts, instead of SQLite",
    )


def pytest_configure(config):
    config.stash[DESKS] = []
    # Unwinds the fixtures as Ctrl-C does, so that no server is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if config.getoption("postgres"):
        # Marks read `connection.vendor` during collection, before there is a server to name.
        use_database("postgresql://127.0.0.1:1/not_started")


def pytest_report_header(config):
    return f"database: {'PostgreSQL, with Redis' if config.getoption('postgres') else 'SQLite'}"


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items):
    """Browser tests go last, after every other plugin has had its say on the order.

    While Playwright lives, an event loop counts as running in the main thread, where
    `asyncio.run` and the ORM then refuse to work.
    """
    result = yield
    items.sort(key=lambda item: "browser" in getattr(item, "fixturenames", ()))
    return result


def pytest_collection_finish():
    """Spares each later collection of garbage a search through all the imported modules."""
    gc.freeze()
    gc.set_threshold(GARBAGE_THRESHOLD)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A failure shows the end of each server's and worker's log."""
    report = yield
    if report.failed:
        for process in (p for desk in item.config.stash[DESKS] for p in desk.processes):
            report.sections.append((str(process), process.log[-6000:]))
    return report


def use_database(url):
    """Points this process at `url` with the product's own options, the pool included."""
    with mock.patch.dict(os.environ, HITL_DATABASE_URL=url):
        database = {"default": environment.database(settings.HITL_DATA_DIR)}
    settings.DATABASES["default"] = connections.configure_settings(database)["default"]
    connections["default"] = connections.create_connection("default")


@contextlib.contextmanager
def skip_if_missing():
    try:
        yield
    except MissingProgram as error:
        if os.environ.get("CI", "").lower() in {"true", "1"}:
            pytest.fail(str(error), pytrace=False)
        pytest.skip(str(error))


@contextlib.contextmanager
def desk_factory(request):
    desks = request.config.stash[DESKS]
    with contextlib.ExitStack() as cleanup:

        def make(**options):
            if "postgres" not in options and request.config.getoption("postgres"):
                options["postgres"] = request.getfixturevalue("postgres")
            with skip_if_missing():
                desk = cleanup.enter_context(Desk(**options))
            desks.append(desk)
            cleanup.callback(desks.remove, desk)
            return desk

        yield make


@pytest.fixture(scope="session")
def require():
    """Inside `with require():`, a `MissingProgram` skips the test, or in CI fails it."""
    return skip_if_missing


@pytest.fixture(scope="session")
def postgres():
    """Shared by the whole run. A test that stops its database takes `own_postgres`."""
    with skip_if_missing(), Postgres() as server:
        yield server


@pytest.fixture
def own_postgres():
    with skip_if_missing(), Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with skip_if_missing(), Redis() as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if request.config.getoption("postgres"):
        use_database(request.getfixturevalue("postgres").url)
        yield
        connections["default"].close_pool()
    else:
        yield


@pytest.fixture(scope="session")
def django_db_keepdb():
    """The database goes with its temporary directory, so there is no need to drop it first."""
    return True


@pytest.fixture
def make_desk(request):
    """Takes the arguments of `Desk`. `postgres` follows `--postgres` unless it is given."""
    with desk_factory(request) as make:
        yield make


@pytest.fixture
def desk(make_desk):
    return make_desk()


@pytest.fixture(scope="module")
def module_desk(request):
    with desk_factory(request) as make:
        yield make()


@pytest.fixture(scope="session")
def browser():
    with skip_if_missing(), launch_chromium() as chromium:
        yield chromium


@pytest.fixture
def new_page(browser, request):
    # Set up first, so that its servers outlive the pages, which would report losing them.
    if "make_desk" in request.fixturenames:
        request.getfixturevalue("make_desk")
    with contextlib.closing(Pages(browser)) as pages:
        yield pages
    if pages.errors:
        pytest.fail("\n".join(["The browser reported errors:", *pages.errors]), pytrace=False)


@pytest.fixture(scope="session")
def eventually():
    return support.eventually
