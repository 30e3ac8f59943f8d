"""Runs among the peers: LangGraph's own checkpointers."""

import asyncio
import sys
from typing import Any
from uuid import uuid4

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from benchmarks.speed import graphs, workloads


async def cycles(saver: Any, most: int) -> None:
    threads = [uuid4() for _ in range(most)]
    await workloads.time_on_demand(lambda: workloads.cycle(threads.pop(), lambda: saver))


async def converse(saver: Any, turns: int) -> None:
    for turn in range(turns):
        await workloads.call(graphs.chat, saver, "chat", graphs.chat_input(turn))


async def reads(saver: Any, turns: int) -> None:
    await workloads.time_on_demand(lambda: workloads.read(saver, "chat", turns))


async def main(task: str, place: str, size: str) -> None:
    kind = AsyncPostgresSaver if place.startswith("postgresql:") else AsyncSqliteSaver
    work = {each.__name__: each for each in (cycles, converse, reads)}[task]
    async with kind.from_conn_string(place) as saver:
        await saver.setup()
        await work(saver, int(size))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
