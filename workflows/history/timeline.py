"""A run's checkpoints in order, each with the steps that led to it and what they changed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from langgraph.constants import START

from workflows.checkpoints import sql as checkpoint_sql
from workflows.checkpoints.packing import is_inline
from workflows.checkpoints.sql import CheckpointRow
from workflows.history import states
from workflows.langgraph_internals import NodePath, parents_of, path_of
from workflows.lib.json_diff import Change, changes
from workflows.models import Checkpoint, Step

PAGE = 50
MOST_NESTED = 1000


@dataclass
class Entry:
    id: str
    parent_id: str
    step: int
    created_at: datetime
    # "input", "loop", or "update" for a fork's edit.
    source: str
    # Whether "Ask again" has taken the run back to before this checkpoint.
    abandoned: bool
    namespace: str
    # Every execution since the checkpoint before, including those that paused or failed.
    steps: list[Step] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    # The checkpoints of the subgraphs that those steps ran.
    nested: list["Entry"] = field(default_factory=list)
    # The rows of its parent and of itself, from which its changes are read.
    stored: tuple[CheckpointRow | None, CheckpointRow] | None = field(default=None, repr=False)
    # Whether its changes were passed over, for their size.
    is_unread: bool = False

    @property
    def path(self) -> NodePath:
        """The nodes that this checkpoint's subgraph runs inside."""
        return path_of(self.namespace)

    @property
    def nodes(self) -> list[str]:
        """One name for each task that finished. The `@task`s that they called are left out."""
        own = [step for step in self.steps if len(step.path) == len(self.path) + 1]
        return list({s.task_id: s.node for s in own if s.status == Step.Status.DONE}.values())

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "step": self.step,
            "nodes": self.nodes,
            "created_at": self.created_at.isoformat(),
            "changes": [change.as_json() for change in self.changes],
            "path": list(self.path),
            "abandoned": self.abandoned,
            "subgraphs": [entry.as_json() for entry in self.nested],
        }


@dataclass
class Page:
    entries: list[Entry]
    count: int
    # On the last page: the steps and subgraphs since the latest checkpoint, where the run now
    # waits, works or has failed. Its `id` is empty.
    unfinished: Entry | None = None
    # Whether subgraphs had more checkpoints than a page shows.
    cut_short: bool = False


def top_level(run_id: UUID) -> QuerySet[Checkpoint]:
    return Checkpoint.objects.filter(run_id=run_id, namespace="").order_by("pk")


def read_page(
    run_id: UUID,
    offset: int = 0,
    limit: int = PAGE,
    most_nested: int | None = MOST_NESTED,
    *,
    with_changes: bool = True,
) -> Page:
    """Oldest first. The number of queries does not grow with the length of the run."""
    count = top_level(run_id).count()
    window = list(top_level(run_id)[max(offset - 1, 0) : offset + limit])
    if not (top := window[1:] if offset else window):
        return Page([], count)
    is_last = offset + limit >= count
    inner = Checkpoint.objects.filter(run_id=run_id, pk__gt=window[0].pk).exclude(namespace="")
    inner = inner.order_by("pk") if is_last else inner.filter(pk__lt=top[-1].pk).order_by("pk")
    nested = list(inner[: most_nested and most_nested + 1])
    stored = sorted([*top, *nested[:most_nested]], key=lambda each: each.pk)
    entries, rows = _entries(run_id, stored)
    if with_changes:
        _add_changes(run_id, entries)

    page = Page([each for each in entries if not each.namespace], count)
    page.cut_short = len(stored) < len(top) + len(nested)
    if is_last:
        current = [each for each in page.entries if not each.abandoned] or page.entries
        page.unfinished = _after(current[-1])
        entries.append(page.unfinished)
    _nest(entries, rows)
    _add_steps(run_id, entries)
    if page.unfinished and not (page.unfinished.steps or page.unfinished.nested):
        page.unfinished = None
    return page


def add_changes_up_to(run_id: UUID, entries: list[Entry], most_bytes: int) -> None:
    """Read the entries' changes in turn. After so many bytes, only small ones are still read."""
    for entry in entries:
        if most_bytes > 0 or not _is_stored_apart(entry):
            most_bytes -= _add_changes(run_id, [entry])
        else:
            entry.is_unread = True


def _is_stored_apart(entry: Entry) -> bool:
    """Whether its changes need more than its own row and its parent's."""
    if entry.stored is None:
        return False
    nodes = states.Difference(*entry.stored).nodes()
    return bool(states.delta_fields(entry.stored[1])) or not all(map(is_inline, nodes))


def _add_changes(run_id: UUID, entries: list[Entry]) -> int:
    """Returns how many bytes of blobs it read."""
    saved = [(each, each.stored) for each in entries if each.stored]
    differences = [states.Difference(*pair) for _entry, pair in saved]
    rows = (row for _entry, pair in saved for row in pair if row)
    deltas = {name for row in rows for name in states.delta_fields(row)}
    parents = {each.parent_id for each, _pair in saved} if deltas else set()
    writes = [w for w in checkpoint_sql.load_writes(run_id, parents) if w.channel in deltas]
    nodes = [node for each in differences for node in each.nodes()]
    blobs = checkpoint_sql.load_blobs(run_id, nodes + [write.value for write in writes])

    updates = defaultdict(list)
    for write in writes:
        after = states.plain(write.value, blobs)
        updates[write.checkpoint_id].append(Change((write.channel,), "added", after=after))
    for (entry, _pair), difference in zip(saved, differences, strict=True):
        entry.changes = [*difference.changes(blobs), *updates[entry.parent_id]]
    return sum(map(len, blobs.values()))


def read_all(run_id: UUID) -> Iterator[Entry]:
    offset = 0
    while (page := read_page(run_id, offset, most_nested=None)).entries:
        yield from [*page.entries, *filter(None, [page.unfinished])]
        offset += PAGE


def compare(run_id: UUID, one: str, other: str) -> list[Change]:
    """What would turn the first checkpoint's state into the other's."""
    rows = [states.find(run_id, id) for id in (one, other)]
    old, new = map(states.fields_of, rows)
    if states.NAMES[START] not in old | new:
        # What is stored alike cannot differ, and may be large, so it is not read.
        alike = {name for name in old if old[name] == new.get(name)}
        before, after = (states.state_at(run_id, row, without=alike) for row in rows)
        return list(changes(before, after))
    (before, first), (after, second) = (_with_input(run_id, row) for row in rows)
    # What the graph keeps in no field, as with an @entrypoint's input, is used and not removed.
    if not second:
        first = {name: value for name, value in first.items() if name in after}
    elif not first:
        second = {name: value for name, value in second.items() if name in before}
    return list(changes(before | first, after | second))


def _with_input(run_id: UUID, at: CheckpointRow) -> tuple[dict[str, Any], dict[str, Any]]:
    """A checkpoint's state, and the fields that its input, if it has one, is about to set."""
    state = states.state_at(run_id, at)
    name = states.NAMES[START]
    if name not in state:
        return state, {}
    given = state.pop(name)
    fields = given if isinstance(given, dict) else {name: given}
    # Only the graph's reducers know how an input joins the state. The next checkpoint shows that.
    for child in Checkpoint.objects.filter(run_id=run_id, parent_id=at.checkpoint_id)[:1]:
        if states.metadata_of(row := checkpoint_sql.row_of(child)).get("source") == "loop":
            applied = states.state_at(run_id, row)
            fields = {key: applied.get(key, value) for key, value in fields.items()}
    return state, fields


def _entries(
    run_id: UUID, stored: list[Checkpoint]
) -> tuple[list[Entry], dict[str, CheckpointRow]]:
    wanted = {each.parent_id for each in stored}
    parents = Checkpoint.objects.filter(run_id=run_id, checkpoint_id__in=wanted)
    rows = {each.checkpoint_id: checkpoint_sql.row_of(each) for each in [*parents, *stored]}
    entries = [
        Entry(
            each.checkpoint_id,
            each.parent_id,
            each.step,
            each.created_at,
            states.metadata_of(rows[each.checkpoint_id]).get("source", "loop"),
            each.abandoned,
            each.namespace,
            stored=(rows.get(each.parent_id), rows[each.checkpoint_id]),
        )
        for each in stored
    ]
    return entries, rows


def _after(entry: Entry) -> Entry:
    return Entry("", entry.id, entry.step + 1, entry.created_at, "loop", False, entry.namespace)


def _by_parent(entries: list[Entry]) -> defaultdict[str, list[Entry]]:
    children = defaultdict(list)
    for entry in entries:
        children[entry.parent_id].append(entry)
    return children


def _nest(entries: list[Entry], rows: dict[str, CheckpointRow]) -> None:
    """Put each subgraph's checkpoints under the step that ran it."""
    order = {entry.id: at for at, entry in enumerate(entries)}
    children = _by_parent(entries)
    for entry in [each for each in entries if each.namespace]:
        above = parents_of(states.metadata_of(rows[entry.id]))
        # "Ask again" gives a checkpoint a second child. The first one stored after us is ours.
        holders = children[above[max(above, key=len)]] if above else []
        if holder := next((h for h in holders if not h.id or order[h.id] > order[entry.id]), None):
            holder.nested.append(entry)
            if not any(not child.abandoned for child in children[entry.id]) and not entry.abandoned:
                children[entry.id].append(rest := _after(entry))
                holder.nested.append(rest)
                entries.append(rest)


def _add_steps(run_id: UUID, entries: list[Entry]) -> None:
    children = _by_parent(entries)
    # A step that is still running, or was cut off, has written nothing that places it.
    last = [entry for entry in entries if not entry.id and not entry.namespace]
    running = Q(status=Step.Status.RUNNING) if last else Q(pk=None)
    placed = Q(checkpoint_id__in=children.keys() - {""})
    for step in Step.objects.filter(placed | running, run_id=run_id):
        holders = children[step.checkpoint_id] if step.checkpoint_id else last
        after_it = (each for each in holders if each.id and each.created_at >= step.started_at)
        if holders:
            next(after_it, holders[-1]).steps.append(step)
    for entry in reversed(entries):
        entry.nested = [each for each in entry.nested if each.id or each.steps or each.nested]
