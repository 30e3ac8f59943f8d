"""A whole server, with sign-in and the audit trail, measured from outside."""

import asyncio
import contextlib
import os
import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from statistics import fmean, median, quantiles

import psycopg

from benchmarks.speed import peers
from benchmarks.speed.bench import Bench, Figure, inside
from benchmarks.speed.clients import (
    INBOX_REGIONS,
    LangGraphServer,
    Ours,
    OursInFive,
    Page,
    open_page,
)
from benchmarks.speed.peers import RELEASE
from benchmarks.speed.processes import processor_seconds
from tests.support import Desk

WARM_UP = 3
DECISIONS_A_SECOND = 2
PAGE_ROWS = 50
CONNECTING_AT_ONCE = 40
DONE = ">Done<"
LOOK_SECONDS = 0.005
TRAIL_LOCKS = """
    SELECT count(*) FILTER (WHERE granted), count(*) FILTER (WHERE NOT granted)
    FROM pg_locks WHERE locktype = 'advisory'
"""

Cycler = Ours | LangGraphServer


class Served:
    """A server with its worker, an operator who starts and decides orders, and some reviewers."""

    def __init__(self, desk: Desk, reviewers: int = 0) -> None:
        self.token = desk.add_user("operator", "Requesters", "Reviewers").token
        self.session, *self.sessions = inside(desk, "crowd", "sign_in", reviewers)
        self.server = desk.serve()
        self.url = self.server.url

    def client(self, kind: type[Ours] = Ours) -> Ours:
        return kind(f"{self.url}/api/v1", self.token)


def latency(bench: Bench) -> Iterator[Figure]:
    samples, dev, dbos = bench.sizes.samples, None, None
    if bench.peers:
        with peers.langgraph_dev(bench.peers.python) as server:
            # It polls its queue, and a decision may come at any point between two polls.
            [dev] = asyncio.run(_in_turns([LangGraphServer(server.url)], samples // 3 + 1, 1))
        dbos = median(bench.peer("peer_dbos", bench.postgres.create_database(), samples))
    for database, desk in bench.desks():
        served = Served(desk)
        with _aegras(bench, database) as aegras:
            others: list[Cycler] = [LangGraphServer(each.url) for each in aegras.values()]
            ours, *theirs = asyncio.run(_in_turns([served.client(), *others[:1]], samples, 0.1))
            # With Redis it looks for a run's end every two seconds, so a few samples will do.
            theirs += asyncio.run(_in_turns(others[1:], 1 + samples // 30, 0))
        name = f"Decision until done, {database}"
        yield from _against_aegra(name, "ms", ours, dict(zip(aegras, theirs, strict=True)), min)
        yield Figure(name, "ms", ours, "langgraph dev", dev, at_most=1 / 20)
        yield Figure(name, "ms", ours, "DBOS on PostgreSQL", dbos, at_most=3)
        shown = median(asyncio.run(_idle_decisions(served, samples)))
        yield Figure(f"Decision until a page shows it done, {database}", "ms", shown)


def throughput(bench: Bench) -> Iterator[Figure]:
    def rate(client: Callable[[], Cycler]) -> float:
        return asyncio.run(_cycles(client, bench.sizes.clients, bench.sizes.seconds))[0]

    for database, desk in bench.desks():
        served, rates, costs = Served(desk), defaultdict[str, list[float]](list), []
        watched = [served.server.pid, *[bench.postgres.pid] * (database == "PostgreSQL")]
        with _aegras(bench, database) as aegras:
            for _ in range(bench.sizes.rounds):
                before = [processor_seconds(pid) for pid in watched]
                cycles = _cycles(served.client, bench.sizes.clients, bench.sizes.seconds)
                in_two, count = asyncio.run(cycles)
                spent = zip(map(processor_seconds, watched), before, strict=True)
                costs.append([(now - then) * 1000 / count for now, then in spent])
                rates["two"].append(in_two)
                rates["five"].append(rate(partial(served.client, OursInFive)))
                for name, server in aegras.items():
                    rates[name].append(rate(partial(LangGraphServer, server.url)))
                if bench.peers and database == "SQLite":
                    # Started afresh each time, as it slows with every thread that it holds.
                    with peers.langgraph_dev(bench.peers.python) as server:
                        rates["dev"].append(rate(partial(LangGraphServer, server.url)))
        medians = {name: median(each) for name, each in rates.items()}
        name, ours = f"Cycles over HTTP, {database}", medians["two"]
        yield from _against_aegra(name, "a second", ours, {n: medians[n] for n in aegras}, max)
        if not aegras:
            yield Figure(name, "a second", ours, "langgraph dev", medians.get("dev"), at_least=0.6)
        name = f"Cycles of five requests, {database}"
        yield Figure(name, "a second", medians["five"], "of two", ours)
        for whose, each in zip(["server", "database"], zip(*costs, strict=True), strict=False):
            yield Figure(
                f"Processor time of a cycle, in the {whose}, {database}", "ms", median(each)
            )


@contextlib.contextmanager
def _aegras(bench: Bench, database: str) -> Iterator[dict[str, peers.PeerServer]]:
    """Aegra in each of the ways in which its manual has it deployed."""
    servers = {}
    with contextlib.ExitStack() as stack:
        for count in (1, max(os.cpu_count() or 1, 2)):
            if bench.peers and database == "PostgreSQL":
                name = f"Aegra, {count} processes and Redis" if count > 1 else "Aegra, 1 process"
                servers[name] = stack.enter_context(peers.aegra(bench.peers, bench.postgres, count))
        yield servers


def _against_aegra(
    measure: str, unit: str, ours: float, theirs: dict[str, float], best: Callable[..., float]
) -> Iterator[Figure]:
    """The target is against whichever set-up was better."""
    target = {"at_most": 0.7} if best is min else {"at_least": 1.5}
    for name, figure in theirs.items():
        own_target = target if figure == best(theirs.values()) else {}
        yield Figure(measure, unit, ours, name, figure, **own_target)


def trail(bench: Bench) -> Iterator[Figure]:
    """Every commit that adds to the audit trail passes its one lock, from whatever process."""
    if "PostgreSQL" not in bench.databases:
        return
    with bench.desk("PostgreSQL") as desk, ThreadPoolExecutor(1) as thread:
        served = Served(desk)
        for clients in (1, bench.sizes.clients):
            load = thread.submit(
                asyncio.run, _cycles(served.client, clients, 2 * bench.sizes.seconds)
            )
            with psycopg.connect(desk.env["HITL_DATABASE_URL"], autocommit=True) as database:
                looks = [database.execute(TRAIL_LOCKS).fetchall()[0]]
                while not wait([load], LOOK_SECONDS).done:
                    looks += database.execute(TRAIL_LOCKS).fetchall()
            for what, counts in zip(["held", "waited for"], zip(*looks, strict=True), strict=True):
                each = fmean(counts) * 1000 / max(load.result()[0], 1)
                yield Figure(f"Trail's lock {what} in a cycle, clients: {clients}", "ms", each)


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
            last = Figure(f"Last page updated, median, {name}", "ms", median(seen))
            if bench.peers and pages == sizes[-1]:
                with bench.desk(database, of_release=True) as old:
                    watched = _watched_decisions(Served(old, pages), pages, bench.sizes.samples)
                    theirs = median(asyncio.run(watched)[1])
                last = replace(last, against=f"release {RELEASE}", theirs=theirs, at_most=0.2)
            yield last


def _p95(times: list[float]) -> float:
    return quantiles(times, n=20, method="inclusive")[-1]


async def _timed(*steps: Awaitable[object]) -> float:
    began = time.perf_counter()
    await asyncio.gather(*steps)
    return (time.perf_counter() - began) * 1000


async def _in_turns(clients: list[Cycler], samples: int, most_rest: float) -> list[float]:
    """Each client's median time for a decision, on a server that is otherwise idle."""
    chance, times = random.Random(1), [list[float]() for _ in clients]
    for _ in range(WARM_UP + samples):
        for client, own in zip(clients, times, strict=True):
            waiting = await client.start()
            await asyncio.sleep(chance.uniform(0, most_rest))
            own.append(await _timed(client.finish(waiting)))
    for client in clients:
        await client.http.aclose()
    return [median(each[WARM_UP:]) for each in times]


async def _idle_decisions(served: Served, samples: int) -> list[float]:
    client, times = served.client(), []
    async with client.http, open_page(served.url, served.session) as page:
        for _ in range(WARM_UP + samples):
            item = await client.start()
            await page.show(region := f"run-status:{item['run']}")
            await asyncio.sleep(0.2)
            times.append(await _timed(client.decide(item), page.until(region, DONE)))
    return times[WARM_UP:]


async def _cycles(
    make_client: Callable[[], Cycler], clients: int, seconds: float
) -> tuple[float, int]:
    """Cycles a second in a window that opens once every client has had one, and cycles in all."""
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
    in_window = sum(0 < end - opens() <= seconds for each in ends for end in each)
    return in_window / seconds, sum(map(len, ends))


async def _watched_decisions(
    served: Served, count: int, samples: int
) -> tuple[list[float], list[float]]:
    """For each decision: the time until its run shows as done, and until no inbox lists it.

    Decisions come at random moments. Every page is another reviewer's, and lists 50 items.
    """
    client, chance = served.client(OursInFive), random.Random(1)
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
        assert sum(items[0]["id"] in page.html["queue"] for page in inboxes) == count
        moments = sorted(chance.uniform(0, samples / DECISIONS_A_SECOND) for _ in items)
        done, seen = zip(*await asyncio.gather(*map(decide, items, moments)), strict=True)
    return list(done), list(seen)
