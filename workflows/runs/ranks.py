"""Places new runs in the queue so that its lanes take turns. See `Run.lane`.

Workers take the lowest rank first. A lane's runs have rising ranks, and a lane with nothing queued
joins at the front. So a run waits for one turn of each other lane, however long those are.
"""

from collections.abc import Sequence

from django.db.models import QuerySet, Value

from workflows.db.compiled import compiled
from workflows.models import Run


def give_ranks(runs: Sequence[Run]) -> None:
    """They are of one lane and priority, and not saved yet."""
    first = runs[0]
    front = next(iter(_front(first.priority)), None)
    own = []
    if front is not None or first.delayed:
        own = _last(first.priority, first.delayed, workflow=first.workflow, identity=first.identity)
    start = max([front or 0, *(rank + 1 for rank in own)])
    for rank, run in enumerate(runs, start):
        run.rank = rank


@compiled
def _front(priority: int) -> QuerySet[Run, int]:
    due = Run.objects.due().filter(priority=priority)
    return due.order_by("rank").values_list("rank", flat=True)[:1]


@compiled
def _last(priority: int, delayed: bool, *, workflow: str, identity: str) -> QuerySet[Run, int]:
    queued = Run.objects.filter(status=Run.Status.QUEUED, delayed=Value(delayed), priority=priority)
    own = queued.filter(workflow=workflow, identity=identity)
    return own.order_by("-rank").values_list("rank", flat=True)[:1]
