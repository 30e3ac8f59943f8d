"""Puts steps, questions and events in their places among one page of a run's checkpoints."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from approvals.audit.queries import load_all
from approvals.models import Approval, AuditEntry
from approvals.runs.timeline import paging
from approvals.runs.timeline.labels import ITEM_EVENTS, RUN_EVENTS
from workflows.history import timeline
from workflows.history.timeline import PAGE, Entry
from workflows.models import Pause, Run, Step

# A longer subgraph is folded, unless something in it needs to be seen.
OPEN_NESTED = 6


@dataclass
class Happening:
    """One row of the timeline. `kind` names its template: step, question, decision and so on."""

    kind: str
    at: datetime
    subject: Any
    inner: list["Happening"] = field(default_factory=list)
    words: Any = ""
    look: str = ""
    note: Any = None


@dataclass
class Moment:
    """A checkpoint and what led to it. With no entry, what has happened since the last one."""

    entry: Entry | None = None
    nested: list["Moment"] = field(default_factory=list)
    happenings: list[Happening] = field(default_factory=list)
    inherited: bool = False

    def walk(self) -> Iterator["Moment"]:
        yield self
        for each in self.nested:
            yield from each.walk()

    @property
    def is_saved(self) -> bool:
        return bool(self.entry and self.entry.id)

    @property
    def is_routine(self) -> bool:
        """It only applies an input, or hands the state to a subgraph: its changes are a repeat."""
        entry = self.entry
        if entry is None or entry.steps:
            return False
        return entry.source == "loop" or (entry.source == "input" and bool(entry.namespace))

    @property
    def shows_nested(self) -> bool:
        inside = [each for moment in self.nested for m in moment.walk() for each in m.happenings]
        notable = any(each.kind != "step" or each.subject.error for each in inside)
        return notable or len(self.nested) <= OPEN_NESTED


def with_decisions(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    return approvals.select_related("pause").prefetch_related("decisions")


def read_moments(run: Run, number: int, pages: int) -> tuple[list[Moment], bool]:
    """The moments of a page, without their changes, and whether its subgraphs were cut short."""
    page = timeline.read_page(run.pk, (number - 1) * PAGE, with_changes=False)
    since, until = paging.window(run, number, pages)
    reach = _inherited_up_to(run)
    tops = [_moment(entry, max(reach.values(), default=None)) for entry in page.entries]
    tail = _moment(page.unfinished, None) if page.unfinished else Moment()

    def by_time(at: datetime) -> Moment:
        later = (m for m in tops if m.entry and not m.inherited and m.entry.created_at >= at)
        return next(later, tail)

    def within(column: str) -> Q:
        after = Q(**{f"{column}__gt": since}) if since else Q()
        return after & (Q(**{f"{column}__lte": until}) if until else Q())

    shown = [each.entry for top in [*tops, tail] for each in top.walk() if each.entry]
    placed = {step.pk for entry in shown for step in entry.steps}
    # No checkpoint follows a step that was cut off, or that ended an abandoned branch.
    dead_ends = {entry.id: Moment() for entry in page.entries if entry.abandoned}
    loose = Q(checkpoint_id__in=["", *dead_ends]) | Q(status=Step.Status.FAILED) if tops else Q()
    for step in run.steps.filter(loose, within("started_at")):
        if step.pk not in placed:
            home = dead_ends.get(step.checkpoint_id) or by_time(step.started_at)
            home.happenings.append(Happening("step", step.started_at, step))

    homes = _homes_of_questions(run, reach, [*tops, tail])
    asked = Q(pause__in=list(homes)) | Q(within("created_at"), run=run)
    approvals = list(with_decisions(Approval.objects.filter(asked)).prefetch_related("comments"))
    events = AuditEntry.objects.filter(
        Q(within("at"), run_id=run.pk, event__in=RUN_EVENTS)
        | Q(run_id__in=[run.pk, *reach], event__in=ITEM_EVENTS)
    )
    about = defaultdict(list)
    for event in load_all(events):
        if not (isinstance(event, AuditEntry) and isinstance(event.data, dict)):
            continue  # The page says so at its top.
        if event.event in ITEM_EVENTS:
            about[event.approval_id].append(_event(event))
        elif not (event.event == "run.started" and run.forked_from_id):
            by_time(event.at).happenings.append(_event(event))
    for approval in approvals:
        home = homes.get(approval.pause_id) or by_time(approval.created_at)
        home.happenings.append(_question(approval, about[approval.pk]))

    paired = ((top, dead_ends.get(top.entry.id) if top.entry else None) for top in tops)
    every = [*(each for pair in paired for each in pair if each), tail]
    moments = [each for each in every if each.is_saved or each.happenings or each.nested]
    for moment in (each for top in moments for each in top.walk()):
        moment.happenings.sort(key=lambda each: each.at)
    return moments, page.cut_short


def _moment(entry: Entry, inherited_up_to: int | None) -> Moment:
    return Moment(
        entry,
        [_moment(each, None) for each in entry.nested],
        [Happening("step", step.started_at, step) for step in entry.steps],
        inherited=inherited_up_to is not None and entry.step <= inherited_up_to,
    )


def _inherited_up_to(run: Run) -> dict[UUID, int]:
    """For each run that this one descends from, the last step that it has from there."""
    reach: dict[UUID, int] = {}
    above, forked_at = run.forked_from_id, run.forked_at
    while above and not run.pruned_at:
        start = timeline.top_level(run.pk).filter(checkpoint_id=forked_at)
        reach[above] = min([*start.values_list("step", flat=True), *reach.values()], default=-1)
        above, forked_at = Run.objects.values_list("forked_from", "forked_at").get(pk=above)
    return reach


def _homes_of_questions(run: Run, reach: dict[UUID, int], tops: list[Moment]) -> dict[int, Moment]:
    """For each pause, the moment to show it in: the one after the checkpoint where it was asked."""
    following = defaultdict(list)
    for top in tops:
        for moment in top.walk():
            if moment.entry and top.entry:
                following[moment.entry.parent_id].append((moment, moment.entry, top.entry.step))
    homes = {}
    pauses = Pause.objects.filter(run__in=[run.pk, *reach])
    for pk, asker, tasks, at in pauses.values_list("pk", "run", "tasks", "created_at"):
        for moment, entry, step in following[tasks[0][1]] if tasks else []:
            # A fork has none of the answers that the original was given after it branched off.
            is_ours = asker == run.pk or step <= reach[asker]
            if is_ours and (not entry.id or entry.created_at >= at):
                homes[pk] = moment
                break
    return homes


def _question(approval: Approval, events: list[Happening]) -> Happening:
    votes = [Happening("decision", each.at, each) for each in approval.decisions.all()]
    comments = [Happening("comment", each.at, each) for each in approval.comments.all()]
    inner = sorted([*votes, *comments, *events], key=lambda each: each.at)
    return Happening("question", approval.created_at, approval, inner)


def _event(entry: AuditEntry) -> Happening:
    words, look = (RUN_EVENTS | ITEM_EVENTS)[entry.event]
    # A start's input and a fork's edit are shown by their checkpoints.
    said = {key: value for key, value in entry.data.items() if value and key != "group_ids"}
    note = said if entry.event in ITEM_EVENTS else said.get("note")
    shown = None if entry.event == "run.forked" else note
    return Happening("event", entry.at, entry, words=words, look=look, note=shown)
