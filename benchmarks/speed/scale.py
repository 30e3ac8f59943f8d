"""How we fare with more: more workers, more approvals, more waiting runs."""

import json
import time
from collections.abc import Iterator

from benchmarks.speed.bench import HOUR, Bench, Figure, inside
from benchmarks.speed.graphs import order
from benchmarks.speed.processes import footprint
from tests.support import Desk

JOBS = 10


def backlog(bench: Bench) -> Iterator[Figure]:
    if "PostgreSQL" not in bench.databases:
        return
    with bench.desk("PostgreSQL") as desk:
        rates = []
        for workers in (1, 2):
            desk.worker()
            rates.append(inside(desk, "crowd", "drain", bench.sizes.backlog, workers))
    yield Figure("Backlog, two workers", "a second", rates[1], "one worker", rates[0], at_least=1.7)


def pages(bench: Bench) -> Iterator[Figure]:
    few, many = bench.sizes.approvals
    for database, desk in bench.desks():
        timed = inside(desk, "crowd", "time_pages", [few, many], bench.sizes.samples)
        small, large = timed["pages"]
        for page, (milliseconds, queries) in large.items():
            name, against = f"{page} with {many:,} approvals, {database}", f"{few:,} approvals"
            yield Figure(name, "ms", milliseconds, against, small[page][0], at_most=2)
            yield Figure(name, "queries", queries, against, small[page][1], at_most=1)
        for listed, by_kind in timed["searches"].items():
            for kind, milliseconds in by_kind.items():
                yield Figure(
                    f"Search of {listed} with {many:,}, {kind}, {database}", "ms", milliseconds
                )


def memory(bench: Bench) -> Iterator[Figure]:
    """On one database only, as every one of these runs really goes through the server."""
    (few, many), database = bench.sizes.waiting, bench.databases[0]
    with bench.desk(database) as desk:
        desk.add_user("admin", admin=True)
        server = desk.serve()
        _fill_the_pool(desk)
        _pause_orders(desk, 0, few)
        before = footprint(server.pid)
        _pause_orders(desk, few, many)
        after = footprint(server.pid)
    name, against = f"Server with {many:,} runs waiting, {database}", f"{few:,} waiting"
    yield Figure(name, "MB", after[0], against, before[0], at_most=1.1)
    yield Figure(name, "threads", after[1], against, before[1], at_most=1)


def _fill_the_pool(desk: Desk) -> None:
    """Threads for nodes start on demand, one for each job. They are not the waiting runs'."""
    api, body = desk.api("admin"), {"workflow": "blocking", "input": {}}
    runs = [api.post("/runs", json=body).raise_for_status().json() for _ in range(JOBS)]
    for run in runs:
        assert api.get(f"/runs/{run['id']}", params={"wait": 60}).json()["status"] == "done"


def _pause_orders(desk: Desk, first: int, total: int) -> None:
    file, api, began = desk.directory / "orders.jsonl", desk.api("admin"), time.monotonic()
    file.write_text("\n".join(json.dumps(order(number)) for number in range(first, total)))
    desk.hitl("start", "order_risk", "--file", file, check=True, timeout=HOUR)
    while api.get("/runs", params={"status": "waiting", "limit": 1}).json()["count"] < total:
        if time.monotonic() - began > HOUR:
            raise TimeoutError("The orders did not all come to wait.")
        time.sleep(0.5)
