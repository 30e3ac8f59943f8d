"""Puts a worker on the channel layer."""

import asyncio
from functools import partial
from typing import Any

from channels.consumer import AsyncConsumer, get_handler_name

from workflows import periodic
from workflows.db import threads as db_threads
from workflows.engine.worker import Worker
from workflows.pubsub import WORKER_CHANNEL, channel_layer, hub


class WorkerConsumer(AsyncConsumer):  # type: ignore[misc]
    """A message is only a wake-up. The worker asks the database what is due."""

    # It listens on the workers' shared channel, and needs none of its own.
    channel_layer_alias = None

    def __init__(self, worker: Worker) -> None:
        self.worker = worker

    async def dispatch(self, message: dict[str, Any]) -> None:
        # The stock method first visits a thread to tidy connections, of which we have none.
        await getattr(self, get_handler_name(message))(message)

    async def run_queued(self, message: dict[str, Any]) -> None:
        # Those of our own server have come through the hub already.
        if message.get("from") != hub.siblings.name:
            self.worker.wake()

    async def listen(self) -> None:
        scope = {"type": "channel", "channel": WORKER_CHANNEL}
        await self(scope, partial(channel_layer().receive, WORKER_CHANNEL), None)


async def serve_worker(worker: Worker) -> None:
    """Run the worker and this process's hub until the worker has drained."""
    hub.wake_worker = worker.wake
    listening = asyncio.create_task(hub.run(WorkerConsumer(worker).listen))
    try:
        with periodic.running():
            await worker.run()
    finally:
        hub.wake_worker = None
        listening.cancel()
        await asyncio.wait([listening])


def work_until_idle(concurrency: int | None = None) -> None:
    """Run everything that is queued, here and now. For tests and scripts."""

    async def work() -> None:
        await Worker(concurrency).run(until_idle=True)

    try:
        asyncio.run(work())
    finally:
        db_threads.close()
