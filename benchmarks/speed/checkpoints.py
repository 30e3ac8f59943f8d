"""Our checkpointer against LangGraph's own."""

import contextlib
import sqlite3
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import psycopg

from benchmarks.speed.bench import Bench, Figure, inside
from benchmarks.speed.peers import environment
from tests.support import Desk

WARM_UP = 5
SAVERS = {"PostgreSQL": "AsyncPostgresSaver", "SQLite": "AsyncSqliteSaver"}


def cycle(bench: Bench) -> Iterator[Figure]:
    most = WARM_UP + bench.sizes.rounds * bench.sizes.samples
    for database, desk in bench.desks():
        ours, theirs = _in_turns(bench, desk, _their_place(bench, desk), "cycles", most)
        name, target = f"Checkpointer cycle, {database}", 1.25 if desk.postgres else 1
        yield Figure(name, "ms", ours, SAVERS[database], theirs, target)


def chat(bench: Bench) -> Iterator[Figure]:
    few, many = bench.sizes.turns
    their_postgres = bench.postgres.create_database()
    yardstick = _their_chat(bench, their_postgres, many)
    for database, desk in bench.desks():
        with bench.desk(database) as other:
            short = _our_chat(other, few)
        long, peer = _our_chat(desk, many), SAVERS[database]
        name, place = f"Disk for a {many}-turn chat, {database}", their_postgres
        yield Figure(name, "MB", long, SAVERS["PostgreSQL"], yardstick, at_most=1 / 15)
        if not desk.postgres:
            place = _their_place(bench, desk)
            yield Figure(name, "MB", long, peer, _their_chat(bench, place, many))
        yield Figure(name, "MB", long, f"{few} turns", short, at_most=15)
        ours, theirs = _in_turns(bench, desk, place, "reads", many)
        target = 1.5 if desk.postgres else None
        yield Figure(f"Reading that chat, {database}", "ms", ours, peer, theirs, target)


def _in_turns(
    bench: Bench, desk: Desk, place: str, task: str, size: int
) -> tuple[float, float | None]:
    """Our median and theirs. The two processes take turns, so both meet the same disturbances."""
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with contextlib.ExitStack() as stack:
        code = f"from benchmarks.speed.our_saver import {task}; {task}({size})"
        sides = [stack.enter_context(desk.open_python(code, **pipes))]
        if bench.peers:
            command = bench.peer_command("peer_savers", task, place, size)
            sides.append(stack.enter_context(subprocess.Popen(command, env=environment(), **pipes)))
        times: list[list[float]] = [[] for _ in sides]
        for _ in range(WARM_UP + bench.sizes.rounds * bench.sizes.samples):
            for side, own in zip(sides, times, strict=True):
                side.stdin.write("\n")
                own.append(float(side.stdout.readline()))
    ours, *theirs = (median(each[WARM_UP:]) for each in times)
    return ours, theirs[0] if theirs else None


def _our_chat(desk: Desk, turns: int) -> float:
    place = desk.env.get("HITL_DATABASE_URL") or str(desk.data_dir / "hitl.sqlite3")
    empty = _megabytes(place)
    inside(desk, "our_saver", "converse", turns)
    return _megabytes(place) - empty


def _their_chat(bench: Bench, place: str, turns: int) -> float | None:
    if not bench.peers:
        return None
    bench.peer("peer_savers", "converse", place, 0)
    empty = _megabytes(place)
    bench.peer("peer_savers", "converse", place, turns)
    return _megabytes(place) - empty


def _their_place(bench: Bench, desk: Desk) -> str:
    if desk.postgres:
        return bench.postgres.create_database()
    return str(desk.directory / "peer.sqlite3")


def _megabytes(place: str) -> float:
    """Every table with its indexes, once the room of replaced rows is given back."""
    if place.startswith("postgresql:"):
        with psycopg.connect(place, autocommit=True) as database:
            database.execute("VACUUM FULL")
            sizes = database.execute(
                "SELECT pg_total_relation_size(relid) FROM pg_stat_user_tables"
            )
            return sum(size for (size,) in sizes) / 1e6
    with contextlib.closing(sqlite3.connect(place)) as file:
        file.execute("VACUUM")
        file.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return Path(place).stat().st_size / 1e6
