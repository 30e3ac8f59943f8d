"""The `hitl` command, against that of our first release."""

import csv
import random
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from benchmarks.speed.bench import HOUR, Bench, Figure
from benchmarks.speed.peers import RELEASE
from tests.support import Desk
from tests.support.desk import PASSWORD, Account

AGAINST = f"release {RELEASE}"
ORDERS_A_CUSTOMER = 5
HELD_SHARE = 0.003


def importing(bench: Bench) -> Iterator[Figure]:
    """On one database only, as the release needs minutes for it."""
    database, rates = bench.databases[0], []
    for of_release in _sides(bench):
        with bench.desk(database, of_release=of_release) as desk:
            file = bench.orders or _make_orders(desk.directory / "orders.csv", bench.sizes.orders)
            count, seconds = _import(desk, file.absolute())
            rates.append(count / seconds)
    name = f"Importing {count:,} orders until all rest, {database}"
    yield Figure(name, "a second", rates[0], AGAINST, (*rates, None)[1], at_least=4)


def token(bench: Bench) -> Iterator[Figure]:
    desks = [bench.desk(bench.databases[0], of_release=each) for each in _sides(bench)]
    times: list[list[float]] = [[] for _ in desks]
    try:
        for desk in desks:
            _add_admin(desk)
        for _ in range(bench.sizes.samples // 6 + 1):
            for desk, own in zip(desks, times, strict=True):
                began = time.perf_counter()
                desk.hitl("token", "admin", check=True)
                own.append((time.perf_counter() - began) * 1000)
    finally:
        for desk in desks:
            desk.close()
    ours, theirs, *_ = *map(median, times), None
    yield Figure("`hitl token`, as a whole process", "ms", ours, AGAINST, theirs, at_most=0.5)


def _sides(bench: Bench) -> list[bool]:
    return [False, True] if bench.peers else [False]


def _add_admin(desk: Desk) -> None:
    """Through commands, which the release has too."""
    desk.hitl("adduser", "admin", "--admin", "--password-stdin", input=PASSWORD, check=True)
    desk.accounts["admin"] = Account("admin", desk.hitl("token", "admin").stdout.strip())


def _import(desk: Desk, file: Path) -> tuple[int, float]:
    """How many runs the file made, and the seconds until none was queued or running."""
    _add_admin(desk)
    desk.serve()
    api, began = desk.api("admin"), time.monotonic()

    def count(**filters: str) -> int:
        return int(api.get("/runs", params={"limit": 1, **filters}).json()["count"])

    desk.hitl("start", "order_risk", "--file", file, "--key", "order_id", check=True, timeout=HOUR)
    while count(status="queued") or count(status="running"):
        if time.monotonic() - began > HOUR:
            raise TimeoutError("The orders did not all come to rest.")
        time.sleep(0.5)
    seconds = time.monotonic() - began
    assert count() == count(status="done") + count(status="waiting")
    return count(), seconds


def _make_orders(file: Path, count: int) -> Path:
    """Customers come back, and few orders are above the limit, as in a shop."""
    chance, first = random.Random(1), datetime(2026, 1, 1, tzinfo=UTC)
    with file.open("w", newline="") as text:
        rows = csv.writer(text)
        rows.writerow(["order_id", "amount", "currency", "customer", "placed_at"])
        for number in range(count):
            amount = 25_000 if chance.random() < HELD_SHARE else chance.randint(10, 900)
            customer = f"C{chance.randint(0, count // ORDERS_A_CUSTOMER)}"
            placed_at = first + timedelta(minutes=20 * number)
            rows.writerow([f"B-{number}", amount, "GBP", customer, placed_at.isoformat()])
    return file
