"""Lists of threads. The runs that have no thread of their own yet are among them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Case, F, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce, Greatest

from approvals.runs.actions import visible_runs
from approvals.threads import metadata, threads
from approvals.threads.callers import Caller
from workflows.graphs import registry
from workflows.models import Run, Thread, ThreadTag
from workflows.runs.config import assistant_id

Status = Run.Status


def status_of(thread: Thread) -> str:
    if not (run := thread.run) or run.status in Run.ENDED:
        return "idle"
    return "error" if run.status in Run.STUCK else "busy" if run.is_at_work else "interrupted"


def _status(of_run: str) -> Case:
    """`status_of` in SQL. `of_run` is the way from a row to its run."""
    status, delayed = f"{of_run}status__in", f"{of_run}delayed"
    return Case(
        When(Q(**{status: Run.STUCK}), then=Value("error")),
        When(Q(**{status: Run.ACTIVE, delayed: False}), then=Value("busy")),
        When(Q(**{status: [Status.WAITING, Status.QUEUED]}), then=Value("interrupted")),
        default=Value("idle"),
    )


def updated_at(thread: Thread) -> datetime:
    return max(thread.updated_at, thread.run.status_at) if thread.run else thread.updated_at


@dataclass(frozen=True)
class Search:
    caller: Caller
    wanted: dict[str, Any]
    status: str | None = None
    ids: Collection[UUID] = ()

    def count(self) -> int:
        return self._threads().count() + self._other_runs().count()

    def page(self, by: str, descending: bool, offset: int, limit: int) -> list[Thread]:
        """`by` is "created_at", "updated_at", "status" or "thread_id"."""
        last = Greatest("updated_at", Coalesce("run__status_at", "updated_at"))
        of_threads, of_runs = {
            "created_at": (F("created_at"), F("created_at")),
            "updated_at": (last, F("status_at")),
            "status": (_status("run__"), _status("")),
            "thread_id": (F("pk"), F("pk")),
        }[by]
        order, keys = ["-place", "-pk"] if descending else ["place", "pk"], []
        for rows, place in ((self._threads(), of_threads), (self._other_runs(), of_runs)):
            placed = rows.annotate(place=place).order_by(*order)
            keys += placed.values_list("place", "pk")[: offset + limit]
        ids = [key for _place, key in sorted(keys, reverse=descending)[offset : offset + limit]]
        found = Thread.objects.select_related("run").in_bulk(ids)
        others = Run.objects.in_bulk(set(ids) - found.keys())
        found |= {key: threads.standing_for(run) for key, run in others.items()}
        return [found[key] for key in ids if key in found]

    def _threads(self) -> QuerySet[Any]:
        # LangGraph's server deletes a temporary thread once it is done.
        found = self.caller.threads().exclude(is_temporary=True, run__status__in=Run.ENDED)
        for tag in metadata.tags_of(metadata.checked(self.wanted)):
            found = found.filter(pk__in=ThreadTag.objects.filter(digest=tag).values("thread"))
        return self._narrowed(found, "run__")

    def _other_runs(self) -> QuerySet[Any]:
        fitting = [
            name
            for name in registry.workflows()
            if metadata.matches(threads.graph_metadata(name, assistant_id(name)), self.wanted)
        ]
        runs = visible_runs(self.caller.roles).filter(thread=None, workflow__in=fitting)
        return self._narrowed(runs, "")

    def _narrowed(self, rows: QuerySet[Any], of_run: str) -> QuerySet[Any]:
        if self.status:
            rows = rows.alias(shown=_status(of_run)).filter(shown=self.status)
        return rows.filter(pk__in=self.ids) if self.ids else rows
