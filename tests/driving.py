"""Short ways to build a graph and take a run through it."""

import operator
from datetime import timedelta
from typing import Annotated, Any
from unittest import mock

from django.utils import timezone
from langgraph.graph import START, StateGraph
from typing_extensions import TypedDict

from approvals.questions import NOTHING
from approvals.services import decide
from workflows.engine.serve import work_until_idle
from workflows.models import Run
from workflows.runs.control import ask_again, retry_run


class Log(TypedDict, total=False):
    log: Annotated[list[Any], operator.add]


def chain(*nodes, state=Log, **options):
    """A graph that runs its nodes in turn. A node is a function, or a name and anything."""
    builder = StateGraph(state).add_sequence(nodes)
    first = nodes[0][0] if isinstance(nodes[0], tuple) else nodes[0].__name__
    return builder.add_edge(START, first).compile(**options)


def fan(*nodes, state=Log):
    """A graph that runs its nodes side by side."""
    builder = StateGraph(state)
    for node in nodes:
        name, action = node if isinstance(node, tuple) else (node.__name__, node)
        builder.add_node(name, action).add_edge(START, name)
    return builder.compile()


def later(**span):
    """Inside `with later(...)`, the clock stands that far ahead."""
    return mock.patch("django.utils.timezone.now", return_value=timezone.now() + timedelta(**span))


class Driven:
    """A run, read afresh on each access. Its methods act as an admin, and then work."""

    def __init__(self, run, user):
        self.id, self.user = run.pk, user

    def __getattr__(self, name):
        return getattr(Run.objects.get(pk=self.id), name)

    def __repr__(self):
        return f"<{self.status} {self.error} {self.state}\n{self.traceback}>"

    @property
    def items(self):
        return list(self.approvals.pending().order_by("pause_id"))

    @property
    def item(self):
        assert len(self.items) == 1, self
        return self.items[0]

    @property
    def asking(self):
        return [item.pause.payload for item in self.items]

    def work(self):
        work_until_idle()
        return self

    def decide(self, action, value=NOTHING, *, to=NOTHING, work=True):
        item = self.item if to is NOTHING else self.items[self.asking.index(to)]
        decide(item.pk, self.user, action, value, version=item.version)
        return self.work() if work else self

    def answer(self, value, **options):
        return self.decide("submit", value, **options)

    def retry(self):
        retry_run(self.id)
        return self.work()

    def ask_again(self):
        ask_again(self.id)
        return self.work()
