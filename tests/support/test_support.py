"""The suite's own tools: a check that cannot fail would hide faults everywhere else."""

import os
import signal

import psycopg
import pytest
from django.db import connection

from tests.support import Redis, eventually, forking
from tests.support.environment import clean_environment


@pytest.mark.django_db
def test_the_suite_runs_on_the_database_that_was_asked_for(request):
    connection.ensure_connection()
    if request.config.getoption("postgres"):
        assert connection.vendor == "postgresql"
        assert connection.pool.get_stats()["requests_num"] > 0
    else:
        assert connection.vendor == "sqlite"


def test_waiting_for_what_never_happens_fails():
    with pytest.raises(AssertionError, match=r"Last: \[\]"):
        eventually(list, timeout=0)


def test_postgres_keeps_commits_through_a_crash(own_postgres):
    url = own_postgres.create_database()
    with psycopg.connect(url) as database:
        database.execute("CREATE TABLE kept AS SELECT 7")
    own_postgres.kill()
    assert not own_postgres.ready()
    own_postgres.start()
    assert "automatic recovery" in own_postgres.log
    with psycopg.connect(url) as database:
        assert database.execute("SELECT * FROM kept").fetchall() == [(7,)]


@pytest.mark.usefixtures("redis")
def test_a_frozen_server_restarts_and_leaves_nothing_behind():
    with Redis() as server:
        first = server.pid
        server.signal(signal.SIGSTOP)
        assert server.restart().ready()
        assert server.pid != first
    assert not server.ready()
    assert not server.directory.exists()


def test_a_process_that_has_only_just_ended_can_be_signalled(tmp_path, monkeypatch):
    child = forking.start(["-c", ""], *[os.devnull] * 3, cwd=tmp_path, env=clean_environment())
    assert child.wait() == 0
    with monkeypatch.context() as unaware:
        unaware.setattr(child, "poll", lambda: None)
        child.send_signal(0)
    assert child.poll() == 0


def test_desks_share_no_data(make_desk, monkeypatch):
    monkeypatch.setenv("HITL_CONFIG", "the-developers-own.json")
    code = "from django.contrib.auth.models import Group as G; print(G.objects.create(name='x'))"
    assert [make_desk().python(code), make_desk().python(code)] == ["x\n", "x\n"]


@pytest.mark.parametrize(
    ("html", "error"),
    [
        ("<script>console.error('logged')</script>", "logged"),
        ("<script>throw new Error('thrown')</script>", "thrown"),
        (
            "<meta http-equiv=Content-Security-Policy content=\"style-src 'none'\">"
            "<p style='color: red'>",
            "Content Security Policy",
        ),
    ],
)
def test_pages_report_errors_unless_they_are_expected(new_page, html, error):
    new_page(expected_errors=[error]).goto(f"data:text/html,{html}")
    new_page.close()
    assert new_page.errors == []
    new_page().goto(f"data:text/html,{html}")
    new_page.close()
    assert error in new_page.errors[0]
    new_page.errors.clear()
