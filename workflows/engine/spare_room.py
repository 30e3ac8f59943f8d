"""Chooses the runs for a worker's spare places, which it uses while slow runs hold all the others.

They are for answered runs, and for lanes that have nothing at work. No lane gets more than a
quarter of them, nor all new runs more than half, which keeps room for someone else's decision.
"""

from collections.abc import Sequence
from uuid import UUID

from workflows.models import Run

# The spare places open once none of the usual ones has come free for this long.
OPEN_AFTER_SECONDS = 0.25
# How far down the queue of each priority to look.
LOOKED_AT = 500


def places(concurrency: int) -> int:
    """With a concurrency of 1 there are none, as that asks for one run at a time."""
    return concurrency if concurrency > 1 else 0


def choose(room: int, usual: Sequence[Run], spare: Sequence[Run]) -> list[UUID]:
    """`usual` and `spare` are the runs in the worker's places. `room` is all its spare places."""
    lanes, half = [run.lane for run in spare], room // 2
    new = sum(run.priority != Run.Priority.RESUMED for run in spare)
    at_work, chosen = {run.lane for run in usual}, []
    for priority in Run.Priority:
        due = Run.objects.due().filter(priority=priority).order_by("rank", "status_at")
        for run_id, *named in due.values_list("pk", "workflow", "identity")[:LOOKED_AT]:
            if len(lanes) == room:
                break
            lane = (named[0], named[1])
            if priority == Run.Priority.RESUMED:
                fits = lanes.count(lane) < max(1, room // 4)
            else:
                fits = new < half and lane not in at_work and lane not in lanes
                new += fits
            if fits:
                chosen.append(run_id)
                lanes.append(lane)
    return chosen
