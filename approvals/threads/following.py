"""Reads a thread's stream for one client. Each look is one short job for a database thread."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from approvals.inbox.hidden_results import readable
from approvals.threads import running, searching, threads
from approvals.threads.callers import Caller
from approvals.threads.interrupts import interrupts_for
from workflows.db.compiled import compiled
from workflows.errors import NotFound
from workflows.langgraph_internals import INTERRUPT, SEPARATOR
from workflows.models import StreamPart, Thread, ThreadRun
from workflows.runs import thread_runs
from workflows.runs.thread_runs import asked_as

PARTS_A_LOOK = 20


class Place(NamedTuple):
    """Of an event in its thread's stream: its part's id, and its number in that part."""

    part: int = 0
    number: int = 0

    def __str__(self) -> str:
        return f"{self.part}-{self.number}"


class Event(NamedTuple):
    place: Place
    name: str
    data: Any


def start_of_news(thread: Thread) -> Place:
    """Where to join a thread. A client that comes after a reviewer still gets what followed."""
    parts = StreamPart.objects.filter(thread=thread.pk).order_by("pk").values_list("pk", flat=True)
    if thread.run and searching.status_of(thread) != "interrupted":
        last = thread_runs.current(thread.run)
        is_news = last.status == ThreadRun.Status.ACTIVE or last.by_id != thread.owner_id
        if is_news and (first := parts.filter(thread_run=last).first()):
            return Place(first, -1)
    return Place((parts.last() or 0) + 1, -1)


@dataclass
class Follower:
    """Follows one thread run, or with none the whole thread."""

    caller_now: Callable[[], Caller | None]
    thread_id: UUID
    thread_run_id: UUID | None = None
    after: Place = field(default_factory=Place)
    # With None, all that each run recorded.
    modes: Collection[str] | None = None
    # Whether a run that ends with a question is followed on, through whatever answers that.
    waits_for_review: bool = False
    # Whether it wants no events, but only the run's `result`.
    only_result: bool = False

    is_over: bool = False
    has_more: bool = False
    result: Any = None
    # The id of the thread's newest part at the last look.
    _seen: int = 0

    def has_news(self) -> bool:
        return bool(_later_part(thread_id=self.thread_id, after=self._seen))

    def look(self) -> list[Event]:
        """The new events. The caller's token and rights are checked afresh."""
        try:
            if not (caller := self.caller_now()):
                raise NotFound
            thread = threads.find(caller, self.thread_id)
        except NotFound:
            return [self._shut_out()]
        # Read before the parts, so that none can be missed between the two.
        own = running.find(thread, self.thread_run_id) if self.thread_run_id else None
        newest = StreamPart.objects.filter(thread=thread.pk).order_by("pk")
        self._seen = newest.values_list("pk", flat=True).last() or 0
        parts = list(self._parts(own).order_by("pk")[: PARTS_A_LOOK + 1])
        events: list[Event] = []
        for part in parts[:PARTS_A_LOOK]:
            if not self.is_over:
                events += self._shown(caller, part)
        # Only now, so that a look which loses the database is made again in full.
        self.has_more = len(parts) > PARTS_A_LOOK
        if parts:
            self.after = Place(parts[:PARTS_A_LOOK][-1].pk + 1, -1)
        if own and own.status not in ThreadRun.UNFINISHED and not parts:
            self._end_by_status(caller, thread)
        return events

    def _parts(self, own: ThreadRun | None) -> QuerySet[StreamPart]:
        parts = StreamPart.objects.filter(thread=self.thread_id, pk__gte=self.after.part)
        if self.only_result:
            parts = parts.filter(ending__isnull=False)
        if own is None:
            return parts
        wanted = Q(thread_run=own)
        if self.waits_for_review and own.began_at:
            later = Q(thread_run__began_at__gt=own.began_at)
            wanted |= later & ~Q(thread_run__cause=ThreadRun.Cause.INPUT)
        return parts.filter(wanted)

    def _shown(self, caller: Caller, part: StreamPart) -> list[Event]:
        found = list(self._events_of(caller, part))
        shown = readable(caller.visitor, self.thread_id, [data for _m, _n, data in found])
        return [
            Event(place, SEPARATOR.join(filter(None, [mode, namespace])), data)
            for number, ((mode, namespace, _raw), data) in enumerate(zip(found, shown, strict=True))
            if (place := Place(part.pk, number)) > self.after and self._wants(mode)
        ]

    def _wants(self, mode: str) -> bool:
        if self.only_result:
            return False
        is_about_the_run = mode == "metadata" or (mode == "error" and bool(self.thread_run_id))
        return self.modes is None or is_about_the_run or asked_as(mode) in self.modes

    def _events_of(self, caller: Caller, part: StreamPart) -> Iterator[list[Any]]:
        yield from part.events
        if not (ending := part.ending):
            return
        thread_run = part.thread_run
        asked = [each for _pause, each in interrupts_for(caller, ending["pauses"])]
        self.result = _result(caller, self.thread_id, ending, asked)
        if ending["pauses"] and "updates" in thread_run.modes:
            yield ["updates", "", {INTERRUPT: asked}]
        if asked and "values" in thread_run.modes:
            yield ["values", "", _with_interrupts(ending["state"], asked)]
        if ending["error"]:
            yield ["error", "", ending["error"]]
        if self.thread_run_id is None:
            yield ["metadata", "", {"status": "run_done", "run_id": str(thread_run.pk)}]
        elif ending["error"] or not (self.waits_for_review and ending["pauses"]):
            self.is_over = True

    def _end_by_status(self, caller: Caller, thread: Thread) -> None:
        """For a run whose events the client has had already, or that are no longer kept."""
        if self.waits_for_review and searching.status_of(thread) in ("busy", "interrupted"):
            return
        self.is_over = True
        if thread.run:
            ending = thread_runs.ending_of(thread.run)
            asked = [each for _pause, each in interrupts_for(caller, ending["pauses"])]
            self.result = _result(caller, thread.pk, ending, asked)

    def _shut_out(self) -> Event:
        error = {
            "error": "NotFound",
            "message": _("There is no such thread, or you may not see it."),
        }
        self.is_over, self.result = True, {"__error__": error}
        return Event(self.after, "error", error)


def _result(caller: Caller, run_id: UUID, ending: dict[str, Any], asked: list[Any]) -> Any:
    if ending["error"]:
        return {"__error__": ending["error"]}
    state = readable(caller.visitor, run_id, ending["state"])
    return _with_interrupts(state, asked) if asked else state


def _with_interrupts(state: Any, asked: list[Any]) -> dict[str, Any]:
    return (state if isinstance(state, dict) else {}) | {INTERRUPT: asked}


@compiled
def _later_part(*, thread_id: UUID, after: int) -> QuerySet[StreamPart, int]:
    later = StreamPart.objects.filter(thread=thread_id, pk__gt=after)
    return later.values_list("pk", flat=True)[:1]
