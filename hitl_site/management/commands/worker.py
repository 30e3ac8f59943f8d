import asyncio
import signal
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from hitl_site.server.migrate import prepare_database
from hitl_site.server.preflight import check_worker
from hitl_site.server.startup import exit_now, load_workflows
from workflows.engine.serve import serve_worker
from workflows.engine.worker import Worker


class Command(BaseCommand):
    help = "Run a worker apart from the web server."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--concurrency", type=int, help="runs at once (default: HITL_CONCURRENCY, or 10)"
        )

    def handle(self, *args: Any, concurrency: int | None, **options: Any) -> None:
        if concurrency is not None and concurrency < 1:
            raise CommandError("--concurrency must be at least 1.")
        check_worker()
        prepare_database(migrate_postgres=False)
        load_workflows(self)
        asyncio.run(self.work(concurrency))
        exit_now()

    async def work(self, concurrency: int | None) -> None:
        worker = Worker(concurrency)
        for stop in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(stop, worker.drain)
        self.stdout.write(f"The worker is ready, and takes {worker.concurrency} runs at once.")
        self.stdout.flush()
        await serve_worker(worker)
