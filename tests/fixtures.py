"""Accounts, and ways to run real graphs in this process."""

import os
import sys
import types
from unittest import mock

import pytest
from django.contrib.auth.models import Group, User
from django.db import connection, transaction
from django.test import TransactionTestCase
from django.utils import translation

from approvals.conf import GROUPS
from tests.driving import Driven
from workflows.engine.serve import work_until_idle
from workflows.graphs.workflow import Workflow
from workflows.runs.start import start_run

PASSWORD = "correct horse battery"


@pytest.fixture
def make_user(transactional_db):
    def make(name, *groups, admin=False):
        user = User.objects.create_user(name, password=PASSWORD, is_superuser=admin, is_staff=admin)
        user.groups.set([Group.objects.get_or_create(name=group)[0] for group in groups])
        return user

    return make


@pytest.fixture
def reviewer(make_user):
    return make_user("reviewer", "Reviewers")


@pytest.fixture
def reviewer2(make_user):
    return make_user("reviewer2", "Reviewers")


@pytest.fixture
def requester(make_user):
    return make_user("requester", "Requesters")


@pytest.fixture
def auditor(make_user):
    return make_user("auditor", "Auditors")


@pytest.fixture
def admin(make_user):
    return make_user("admin", admin=True)


@pytest.fixture
def outsider(make_user):
    return make_user("outsider")


@pytest.fixture
def work(transactional_db):
    """`work()` runs the real worker until nothing is queued."""
    return work_until_idle


@pytest.fixture
def serve_graphs(settings, monkeypatch):
    """`serve_graphs(name=graph)` serves them beside the bundled ones. Call it again to deploy."""
    module = types.ModuleType("graphs_under_test")
    monkeypatch.setitem(sys.modules, module.__name__, module)

    def serve(**graphs):
        vars(module).update(graphs)
        entries = {name: f"{module.__name__}:{name}" for name in graphs}
        settings.HITL_GRAPHS = {**settings.HITL_GRAPHS, **entries}

    return serve


@pytest.fixture
def drive(serve_graphs, work, admin):
    """`drive(graph, input)` starts a run, works until it rests, and returns it as a `Driven`."""

    def start(graph, input=None, **options):
        if not isinstance(graph, str):
            serve_graphs(under_test=graph)
        name = graph if isinstance(graph, str) else "under_test"
        run, _ = start_run(name, {} if input is None else input, **options)
        return Driven(run, admin).work()

    return start


@pytest.fixture(autouse=True)
def english():
    """The test client leaves its last request's language active in this thread."""
    with translation.override("en"):
        yield


@pytest.fixture(scope="session", autouse=True)
def quick_flush():
    """Django's own flush truncates every table and makes all permissions anew, after each test."""

    def empty_tables(test_case):
        kept = {"django_content_type", "auth_permission"}
        with transaction.atomic(), connection.cursor() as cursor:
            for table in set(connection.introspection.django_table_names()) - kept:
                cursor.execute(f"DELETE FROM {table}")
            Group.objects.bulk_create(Group(name=name) for name in GROUPS)

    with mock.patch.object(TransactionTestCase, "_fixture_teardown", empty_tables):
        yield


@pytest.fixture(scope="session", autouse=True)
def examples_load_once():
    """Each test that serves a graph of its own empties the registry."""
    load, loaded = Workflow.load, {}

    def load_once(name, entry, project):
        key = (name, str(entry))
        if "hitl_site.examples" not in str(entry) or os.environ.get("HITL_MODEL"):
            return load(name, entry, project)
        if key not in loaded:
            loaded[key] = load(name, entry, project)
        return loaded[key]

    with mock.patch.object(Workflow, "load", load_once):
        yield
