"""Spreads `hitl serve` over the machine's cores. A process runs Python on only one.

The first process loads the graphs, forks the web processes, and is itself the worker. So graphs are
imported once and run in one place, with whatever they keep in memory. If any process ends, all do.
"""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import NoReturn

from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

from workflows import conf
from workflows.db import threads as db_threads
from workflows.engine.serve import serve_worker
from workflows.engine.worker import Worker
from workflows.management.startup import exit_now
from workflows.pubsub import hub
from workflows.pubsub.siblings import Siblings

logger = logging.getLogger(__name__)

# Beyond this, one worker no longer keeps up with them, and their pools could fill PostgreSQL.
MOST_BY_DEFAULT = 4
# How long after its time to drain a web process is killed.
SPARE_SECONDS = 4
# By name, as it must not be imported before forking.
SERVE_WEB = "hitl_site.server.daphne.serve"


def serve(listener: socket.socket, *, with_worker: bool, on_ready: Callable[[], None]) -> NoReturn:
    """Serve until SIGTERM or Ctrl-C."""
    # Now, so that no request waits for the pages to be imported, and the processes share them.
    import_module(settings.ROOT_URLCONF)
    gc.freeze()
    db_threads.close()
    connection.close()
    if connection.vendor == "postgresql":
        connection.close_pool()  # type: ignore[attr-defined]
    if (count := settings.HITL_PROCESSES or _usual_count()) == 1:
        import_string(SERVE_WEB)(listener, with_worker=with_worker, on_ready=on_ready)
        exit_now()
    hub.siblings = Siblings(count)
    hub.siblings.has_worker = with_worker
    # Nothing is written to it. It reads as closed once the first process has gone.
    lifeline, writing = os.pipe()
    # Also in the processes that a node forks, which may outlive the first.
    os.register_at_fork(after_in_child=os.fdopen(writing, "wb").close)
    sys.stdout.flush()
    children = []
    for number in range(with_worker, count):
        if not (pid := os.fork()):
            hub.siblings.number = number
            _be_web(listener, lifeline, on_ready if number == count - 1 else lambda: None)
        children.append(pid)
    listener.close()
    asyncio.run(_lead(children, Worker() if with_worker else None))


def _usual_count() -> int:
    if sys.platform != "linux":  # The libraries of macOS do not survive a fork.
        return 1
    if threading.active_count() > 1:
        # One of them might hold a lock at the fork, which nobody would then release.
        logger.info(
            "The project has started threads, so one process serves it. See HITL_PROCESSES."
        )
        return 1
    return min(len(os.sched_getaffinity(0)), MOST_BY_DEFAULT)


def _be_web(listener: socket.socket, lifeline: int, on_ready: Callable[[], None]) -> NoReturn:
    def end_with_the_first() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    threading.Thread(target=end_with_the_first, name="hitl-lifeline", daemon=True).start()
    try:
        with contextlib.suppress(KeyboardInterrupt):
            import_string(SERVE_WEB)(listener, with_worker=False, on_ready=on_ready)
    except BaseException:
        logger.exception("A web process has failed.")
        exit_now(1)
    exit_now()


async def _lead(children: list[int], worker: Worker | None) -> NoReturn:
    running, faults, is_stopping = set(children), list[int](), False

    def tell(number: int) -> None:
        for pid in running:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def stop() -> None:
        nonlocal is_stopping
        is_stopping = True
        tell(signal.SIGTERM)
        loop.call_later(conf.DRAIN_SECONDS.value + SPARE_SECONDS, tell, signal.SIGKILL)
        if worker:
            worker.drain()

    async def outlive(pid: int) -> None:
        _pid, status = await asyncio.to_thread(os.waitpid, pid, 0)
        running.remove(pid)
        if not is_stopping:
            faults.append(code := os.waitstatus_to_exitcode(status))
            logger.error("A web process ended with status %d, so the server stops.", code)
        stop()

    loop = asyncio.get_running_loop()
    # Each child has a thread that waits for it.
    loop.set_default_executor(ThreadPoolExecutor(len(children) + 8))
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop)
    try:
        await asyncio.gather(*map(outlive, children), *([serve_worker(worker)] if worker else []))
    except Exception:
        logger.exception("The worker has failed, so the server stops.")
        exit_now(1)
    exit_now(1 if faults else 0)
