"""What a checkpointer is timed on. The same code runs ours and the peers'."""

import asyncio
import copy
import gc
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any

from langgraph.types import Command

from benchmarks.speed import graphs
from hitl_site.examples import order_risk


def config_for(thread: object) -> Any:
    return {"configurable": {"thread_id": str(thread)}}


async def call(graph: Any, saver: Any, thread: object, input: Any) -> Any:
    graph = copy.copy(graph)
    graph.checkpointer = saver
    return await graph.ainvoke(input, config_for(thread), durability="sync")


async def cycle(thread: object, new_saver: Callable[[], Any]) -> None:
    paused = await call(order_risk.graph, new_saver(), thread, graphs.order(thread))
    answer: Any = Command(resume={paused["__interrupt__"][0].id: "approve"})
    done = await call(order_risk.graph, new_saver(), thread, answer)
    assert "was executed" in done["result"]


async def read(saver: Any, thread: object, turns: int) -> None:
    latest = await saver.aget_tuple(config_for(thread))
    assert len(latest.checkpoint["channel_values"]["messages"]) == 2 * turns


async def time_on_demand(work: Callable[[], Awaitable[None]]) -> None:
    """For each line on standard input, does the work once and prints its milliseconds."""
    gc.freeze()
    while await asyncio.to_thread(sys.stdin.readline):
        began = time.perf_counter()
        await work()
        print((time.perf_counter() - began) * 1000, flush=True)
