import asyncio
import signal
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from workflows.db import sqlite
from workflows.engine.serve import serve_worker
from workflows.engine.worker import Worker
from workflows.management.startup import exit_now, load_workflows


class Command(BaseCommand):
    help = "Run HITL Desk's worker, which also sends its mail and webhooks and fires its deadlines."
    requires_migrations_checks = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--concurrency", type=int, help="runs at once (default: HITL_CONCURRENCY, or 10)"
        )

    def handle(self, *args: Any, concurrency: int | None, **options: Any) -> None:
        if concurrency is not None and concurrency < 1:
            raise CommandError("--concurrency must be at least 1.")
        self.prepare()
        load_workflows(self)
        asyncio.run(self.work(concurrency))
        exit_now()

    def prepare(self) -> None:
        sqlite.queue_all_writers()

    async def work(self, concurrency: int | None) -> None:
        worker = Worker(concurrency)
        for stop in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(stop, worker.drain)
        self.stdout.write(f"The worker is ready, and takes {worker.concurrency} runs at once.")
        self.stdout.flush()
        await serve_worker(worker)
