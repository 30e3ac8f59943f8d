"""Runs Daphne, with any worker on its event loop. Daphne has no lifespan events to do that with.

Importing this makes that loop, so a process must fork before it does.
"""

import asyncio
import gc
import socket
from collections.abc import Callable
from typing import Any

# From Daphne, whose import installs the reactor that runs on asyncio's loop.
from daphne.server import reactor
from django.conf import settings
from django.utils.module_loading import import_string
from twisted.internet.defer import Deferred

from hitl_site.server.backpressure import wait_for_readers
from hitl_site.server.http_server import HttpServer
from workflows.engine.serve import serve_worker
from workflows.engine.worker import Worker
from workflows.pubsub import hub


def serve(listener: socket.socket, *, with_worker: bool, on_ready: Callable[[], None]) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    server = HttpServer(import_string(settings.ASGI_APPLICATION), listener)
    wait_for_readers(server)
    gc.freeze()

    def start() -> None:
        worker = Worker() if with_worker else None
        work = asyncio.ensure_future(serve_worker(worker) if worker else hub.run())

        def stop() -> Deferred[Any]:
            (worker.drain if worker else work.cancel)()
            return Deferred.fromFuture(asyncio.ensure_future(asyncio.wait([work])))

        reactor.addSystemEventTrigger("before", "shutdown", stop)
        on_ready()

    reactor.callLater(0, start)
    server.run()
