"""A long job on SQLite leaves gaps in which others can take the one write lock."""

from unittest import mock

from django.db import connection

from workflows.db import sqlite


def test_a_gap_follows_each_turn(monkeypatch):
    clock, gaps_before = mock.Mock(monotonic=lambda: done * sqlite.TURN_SECONDS * 0.4), []
    clock.sleep.side_effect = lambda seconds: gaps_before.append(done)
    monkeypatch.setattr(sqlite, "time", clock)
    done = 0
    for _each in sqlite.with_gaps(range(7)):
        done += 1
    assert (done, gaps_before) == (7, [3, 6] if connection.vendor == "sqlite" else [])
