"""Graphs that a test can hold in the middle of a node."""

import os
import signal
from pathlib import Path

from benchmarks.chaos.graphs import asking, chain, effect, finish
from tests.support import eventually


def hold(state):
    effect(state, "hold")
    eventually(Path(f"{state['run']}.go").exists)
    return {}


def crash(state):
    hold(state)
    os.kill(os.getpid(), signal.SIGKILL)


held = chain(hold, finish)
held_after_answer = chain(asking("first"), hold, finish)
poison = chain(crash)
