"""Graphs that a test can hold in the middle of a node."""

import os
import secrets
import signal
import threading
import time
from datetime import timedelta
from pathlib import Path

from django.utils import timezone
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from benchmarks.chaos.graphs import State, asking, chain, effect, finish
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


def grow(state):
    effect(state, "grow")
    return {"answers": {"blob": secrets.token_hex(5_000_000)}}


def hang(state):
    threading.Event().wait()


def last(state):
    effect(state, "finish")
    return {}


large = chain(grow, last)
hanging = (
    StateGraph(State)
    .add_node(hang)
    .add_conditional_edges(START, lambda state: [Send("hang", state)] * 330)
    .compile()
)

# A machine whose clock is set a day ahead once its process is running.
if os.environ.get("A_DAY_AHEAD"):
    true_time, true_now = time.time, timezone.now
    time.time = lambda: true_time() + 86_400
    timezone.now = lambda: true_now() + timedelta(days=1)
