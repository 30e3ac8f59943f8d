"""A whole server, with sign-in and the audit trail, measured from outside."""

import asyncio
import contextlib
import os
import random
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from statistics import median, quantiles

from benchmarks.speed.bench import Bench, Figure, inside
from benchmarks.speed.clients import INBOX_REGIONS, LangGraphDev, Ours, Page, open_page
from benchmarks.speed.peers import langgraph_dev
from tests.support import Desk

WARM_UP = 3
DECISIONS_A_SECOND = 2
PAGE_ROWS = 50
CONNECTING_AT_ONCE = 40
DONE = ">Done<"


class Served:
    """A server with its worker, an operator who starts and decides orders, and some reviewers."""

    def __init__(self, desk: Desk, reviewers: int = 0) -> None:
        self.token = desk.add_user("operator", "Requesters", "Reviewers").token
        self.session, *self.sessions = inside(desk, "crowd", "sign_in", reviewers)
        self.server = desk.serve()
        self.url = self.server.url

    def client(self) -> Ours:
        return Ours(f"{self.url}/api/v1", self.token)


def latency(bench: Bench) -> Iterator[Figure]:
    samples, dev, dbos = bench.sizes.samples, None, None
    if bench.peers:
        with langgraph_dev(bench.peers) as port:
            dev = median(asyncio.run(_their_decisions(port, samples // 3 + 1)))
        dbos = median(bench.peer("peer_dbos", bench.postgres.create_database(), samples))
    for database, desk in bench.desks():
        ours = median(asyncio.run(_idle_decisions(Served(desk), samples)))
        name = f"Decision to done, {database}"
        yield Figure(name, "ms", ours, "langgraph dev", dev, at_most=1 / 20)
        yield Figure(name, "ms", ours, "DBOS on PostgreSQL", dbos, at_most=3)


def throughput(bench: Bench) -> Iterator[Figure]:
    def rate(client: Callable[[], Ours | LangGraphDev]) -> float:
        return asyncio.run(_cycles_a_second(client, bench.sizes.clients, bench.sizes.seconds))

    for database, desk in bench.desks():
        served, ours, held, theirs = Served(desk), [], [], []
        for _ in range(bench.sizes.rounds):
            ours.append(rate(served.client))
            if sys.platform == "linux":
                with _on_one_core(served.server.pid):
                    held.append(rate(served.client))
            if bench.peers:
                # Started afresh each time, as it slows with every thread that it holds.
                with langgraph_dev(bench.peers) as port:
                    theirs.append(rate(lambda: LangGraphDev(f"http://127.0.0.1:{port}")))
        yield Figure(
            f"Cycles over HTTP, {database}",
            "a second",
            median(ours),
            "langgraph dev",
            median(theirs) if theirs else None,
            at_least=0.6,
        )
        if held:
            name = f"Cycles over HTTP, held to one core, {database}"
            yield Figure(name, "a second", median(held), "free to move", median(ours))


def fan_out(bench: Bench) -> Iterator[Figure]:
    sizes = bench.sizes.open_pages
    for database, desk in bench.desks():
        served, alone = Served(desk, max(sizes)), 0.0
        asyncio.run(_watched_decisions(served, 1, min(WARM_UP, bench.sizes.samples)))
        for pages in sizes:
            done, seen = asyncio.run(_watched_decisions(served, pages, bench.sizes.samples))
            if not alone:
                alone = _p95(done)
                continue
            name, target = f"{pages} pages open, {database}", 3 if pages == sizes[1] else None
            yield Figure(f"Decision p95, {name}", "ms", _p95(done), "1 page", alone, target)
            yield Figure(f"Last page updated, median, {name}", "ms", median(seen))


@contextlib.contextmanager
def _on_one_core(pid: int) -> Iterator[None]:
    def allow(cores: set[int]) -> None:
        for thread in Path(f"/proc/{pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), cores)

    every = os.sched_getaffinity(pid)
    allow({min(every)})
    try:
        yield
    finally:
        allow(every)


def _p95(times: list[float]) -> float:
    return quantiles(times, n=20, method="inclusive")[-1]


async def _timed(*steps: Awaitable[object]) -> float:
    began = time.perf_counter()
    await asyncio.gather(*steps)
    return (time.perf_counter() - began) * 1000


async def _their_decisions(port: int, samples: int) -> list[float]:
    client, chance, times = LangGraphDev(f"http://127.0.0.1:{port}"), random.Random(1), []
    async with client.http:
        for _ in range(WARM_UP + samples):
            thread = await client.start()
            # It polls its queue, and a decision may come at any point between two polls.
            await asyncio.sleep(chance.random())
            times.append(await _timed(client.finish(thread)))
    return times[WARM_UP:]


async def _idle_decisions(served: Served, samples: int) -> list[float]:
    client, times = served.client(), []
    async with client.http, open_page(served.url, served.session) as page:
        for _ in range(WARM_UP + samples):
            item = await client.start()
            await page.show(region := f"run-status:{item['run']}")
            await asyncio.sleep(0.2)
            times.append(await _timed(client.decide(item), page.until(region, DONE)))
    return times[WARM_UP:]


async def _cycles_a_second(
    make_client: Callable[[], Ours | LangGraphDev], clients: int, seconds: float
) -> float:
    """Counts the cycles that end in a window, which opens once every client has had one."""
    ends: list[list[float]] = [[] for _ in range(clients)]

    def opens() -> float:
        return max(each[0] if each else float("inf") for each in ends)

    async def keep_cycling(own: list[float]) -> None:
        client = make_client()
        async with client.http:
            while time.perf_counter() < opens() + seconds:
                await client.finish(await client.start())
                own.append(time.perf_counter())

    await asyncio.gather(*map(keep_cycling, ends))
    return sum(0 < end - opens() <= seconds for each in ends for end in each) / seconds


async def _watched_decisions(
    served: Served, count: int, samples: int
) -> tuple[list[float], list[float]]:
    """For each decision: the time until its run shows as done, and until no inbox lists it.

    Decisions come at random moments. Every page is another reviewer's, and lists 50 items.
    """
    client, chance = served.client(), random.Random(1)
    async with client.http, contextlib.AsyncExitStack() as stack:

        async def open_inbox(session: str) -> Page:
            return await stack.enter_async_context(open_page(served.url, session, *INBOX_REGIONS))

        async def decide(item: dict[str, str], after: float) -> list[float]:
            await asyncio.sleep(after)
            region = f"run-status:{item['run']}"
            async with open_page(served.url, served.session, region) as own:
                await asyncio.sleep(0.5)
                unlisted = [page.until("queue", item["id"], gone=True) for page in inboxes]
                return await asyncio.gather(
                    _timed(client.decide(item), own.until(region, DONE)), _timed(*unlisted)
                )

        waiting = (await client.get("/approvals", status="pending", limit=1))["count"]
        for _ in range(samples + min(PAGE_ROWS, samples) - waiting):
            await client.start()
        items = (await client.get("/approvals", status="pending", limit=samples))["items"]
        inboxes: list[Page] = []
        for start in range(0, count, CONNECTING_AT_ONCE):
            sessions = served.sessions[:count][start : start + CONNECTING_AT_ONCE]
            inboxes += await asyncio.gather(*map(open_inbox, sessions))
        moments = sorted(chance.uniform(0, samples / DECISIONS_A_SECOND) for _ in items)
        done, seen = zip(*await asyncio.gather(*map(decide, items, moments)), strict=True)
    return list(done), list(seen)
