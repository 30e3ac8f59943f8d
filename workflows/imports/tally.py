"""Counts a checked file's rows as new, repeated or changed, before any of them starts."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from workflows.graphs import registry
from workflows.imports.names import LINES
from workflows.imports.repeats import CHUNK, Kind, Marker, Verdict
from workflows.imports.tables import Checked
from workflows.imports.validation import CheckedFile
from workflows.lib import json_diff
from workflows.models import Batch, BatchRow, Run

MOST_LISTED = 50
MOST_CHANGES = 3
# Which of some runs ended with a person's rejection. Only the inbox knows that.
Rejected = Callable[[list[UUID]], Collection[UUID]]


@dataclass
class Tally:
    # By kind. Rows that could be sent again are counted as "resent", and under no other kind.
    counts: Counter[str] = field(default_factory=Counter)
    # The first rows that are changed or could be sent again, for the preview.
    listed: list[dict[str, Any]] = field(default_factory=list)
    # The key of each changed row that cannot be sent again, by its number.
    changed: dict[int, str] = field(default_factory=dict)
    # The same, for those that can.
    corrected: dict[int, str] = field(default_factory=dict)


def tally(file: CheckedFile, own_runs: QuerySet[Run], rejected: Rejected) -> Tally:
    """Also notes on each of the file's rows which run it could be sent in place of.

    Nothing is told of a run outside `own_runs`, and no row is sent in its place.
    """
    marker, found = Marker(registry.get(file.workflow)), Tally()
    marker.mark_stored_runs()
    for start in range(0, len(file.rows), CHUNK):
        rows = file.rows[start : start + CHUNK]
        verdicts = marker.judge(rows, file.config, again=file.again)
        earlier = [run.pk for each in verdicts for run in each.earlier]
        own = set(own_runs.filter(pk__in=earlier).order_by().values_list("pk", flat=True))
        refused = rejected(list(own)) if own else ()
        # A stopped import's runs are held back at once, and cancelled one by one.
        held = Run.objects.filter(pk__in=own, delayed=True, next_input__isnull=False).order_by()
        stopped = BatchRow.objects.filter(
            run__in=held, kind__in=BatchRow.STARTED, batch__stopped_at__isnull=False
        )
        off = set(stopped.values_list("run", flat=True))
        off |= {
            run.pk
            for each in verdicts
            for run in each.earlier
            if run.status == Run.Status.CANCELLED
        }
        for index, (row, verdict) in enumerate(zip(rows, verdicts, strict=True), start):
            kind = Kind.RESENT if _may_resend(verdict, own, off, refused) else verdict.kind
            found.counts[kind.value] += 1
            if kind == Kind.RESENT:
                file.rows[index] = row._replace(replaces=str(verdict.earlier[0].pk))
            if verdict.kind == Kind.CHANGED:
                (found.corrected if kind == Kind.RESENT else found.changed)[row.number] = (
                    row.key or ""
                )
            if kind in (Kind.RESENT, Kind.CHANGED) and len(found.listed) < MOST_LISTED:
                run = verdict.earlier[0]
                found.listed.append(_line(row, kind, run if run.pk in own else None, marker))
    return found


def note_if_seen(file: CheckedFile, found: Tally, name: str) -> None:
    """Its rows look new if another column is their key, or if their ids now read otherwise."""
    # Release 0.1.0 kept no digest.
    same = Q(file_digest=file.digest) | Q(file_digest="", name=name, total=len(file.rows))
    earlier = Batch.objects.filter(same, workflow=file.workflow, stopped_at=None).exclude(
        finished_at=None
    )
    if found.counts["new"] and not file.again and earlier.exists():
        message = _(
            "Take care: this file has been imported before, and read in another way. The rows that "
            "count as new may be the same orders."
        )
        file.notes.insert(0, message)


def _may_resend(
    verdict: Verdict, own: Collection[UUID], cancelled: Collection[UUID], rejected: Collection[UUID]
) -> bool:
    """A rejected order must have been corrected. A cancelled one may go again as it was."""
    return bool(verdict.earlier) and all(
        run.pk in own
        and (run.pk in cancelled or (run.pk in rejected and verdict.kind == Kind.CHANGED))
        for run in verdict.earlier
    )


def _line(row: Checked, kind: str, run: Run | None, marker: Marker) -> dict[str, Any]:
    line = {"number": row.number, "key": row.key, "kind": str(kind)}
    if run is None:
        return line
    changes = json_diff.changes(marker.content(run.input), marker.content(row.input))
    # A combined order's first row only repeats its own fields.
    telling = (each for each in changes if tuple(each.path[:2]) != (LINES, 0))
    told = [
        [list(c.path), _brief(c.before), _brief(c.after)] for c in islice(telling, MOST_CHANGES)
    ]
    return line | {"run": str(run.pk), "changes": told}


def _brief(value: Any) -> str | None:
    if isinstance(value, dict | list):
        parts = map(_brief, value.values() if isinstance(value, dict) else value)
        value = ", ".join(filter(None, parts))
    return value[:80] if isinstance(value, str) else None
