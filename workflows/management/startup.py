"""What a process that works on runs does as it starts and as it ends."""

import gc
import logging
import os
import sys
from typing import NoReturn

from django.core.management.base import BaseCommand
from django.db import connections

from workflows.checks.graphs import graph_warnings
from workflows.graphs import registry

GARBAGE_THRESHOLD = 10_000


def load_workflows(command: BaseCommand) -> None:
    """Import the graphs now, so that no request or lease waits for it."""
    for failure in registry.failures().values():
        command.stderr.write(failure)
    for warning in graph_warnings():
        command.stderr.write(f"Warning: {warning}")
    command.stdout.write(f"Workflows: {', '.join(registry.workflows()) or 'none'}")
    connections.close_all()
    # What is loaded by now stays for good, so spare the garbage collector from searching it.
    gc.collect()
    gc.freeze()
    gc.set_threshold(GARBAGE_THRESHOLD)


def exit_now(status: int = 0) -> NoReturn:
    """End the process without waiting for a hung node's thread. Its run is already handed back."""
    logging.shutdown()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
