"""Which page of a history holds what. A run with no checkpoints is paged by its steps."""

from bisect import bisect_left
from datetime import datetime
from math import ceil

from django.db.models import QuerySet

from workflows.history import states
from workflows.history.timeline import PAGE, top_level
from workflows.models import Checkpoint, Run, Step

LAST = "last"


def page_count(run: Run) -> int:
    return max(ceil(_times(run).count() / PAGE), 1)


def number_of(asked: str, pages: int) -> int:
    if asked == LAST:
        return pages
    return min(max(int(asked), 1), pages) if asked.isdecimal() and len(asked) < 8 else 1


def first_shown(run: Run, page: str, checkpoint_id: str, node: str) -> str:
    """The page to open. A run that can still go on is followed at its end."""
    if page:
        return page[:10]
    if checkpoint_id and not run.pruned_at:
        found = states.find(run.pk, checkpoint_id).checkpoint_id
        row = Checkpoint.objects.values_list("pk", flat=True).get(run=run, checkpoint_id=found)
        return str(top_level(run.pk).filter(pk__lt=row).count() // PAGE + 1)
    if node and (pages := pages_with(run, node)):
        return str(pages[0])
    return "1" if run.status in Run.ENDED else LAST


def pages_with(run: Run, node: str) -> list[int]:
    """`node` is a path, joined by "|"."""
    times = list(_times(run))
    parents = top_level(run.pk).values_list("parent_id", flat=True)
    after = {parent: place for place, parent in enumerate(parents) if parent}
    steps = run.steps.filter(path=node.split("|")).values_list("checkpoint_id", "started_at")
    # A step inside a subgraph, or one that no checkpoint follows, is found by its time.
    places = (after.get(start, bisect_left(times, at)) for start, at in steps)
    return sorted({min(place, max(len(times) - 1, 0)) // PAGE + 1 for place in places})


def window(run: Run, number: int, pages: int) -> tuple[datetime | None, datetime | None]:
    """The two times between which a page's events lie. None means no limit on that side."""
    if not (times := list(_times(run)[max((number - 1) * PAGE - 1, 0) : number * PAGE])):
        return None, None
    return times[0] if number > 1 else None, times[-1] if number < pages else None


def _times(run: Run) -> QuerySet[Step | Checkpoint, datetime]:
    if run.pruned_at:
        return run.steps.values_list("started_at", flat=True)
    return top_level(run.pk).values_list("created_at", flat=True)
