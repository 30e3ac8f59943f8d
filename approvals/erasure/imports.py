"""Erases what imports keep beside their runs: files, first rows and remembered choices."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from approvals.erasure.person import Person
from approvals.models.translated import ERASED
from approvals.runs.uploads import table_of
from workflows.db.batches import ROWS_AT_ONCE, in_batches
from workflows.errors import Refused
from workflows.imports.start import discard, stored_rows
from workflows.imports.tables import Options
from workflows.models import Batch, BatchRow, Layout, Upload


def forget_rows_of(run_ids: Collection[UUID]) -> None:
    numbers, keys = defaultdict(set), list(run_ids)
    for start in range(0, len(keys), ROWS_AT_ONCE):
        rows = BatchRow.objects.filter(run__in=keys[start : start + ROWS_AT_ONCE])
        for batch_id, number in rows.values_list("batch", "number"):
            numbers[batch_id].add(number)
    for batch_id, gone in numbers.items():
        with transaction.atomic():
            batch = Batch.objects.select_for_update().defer("rows").get(pk=batch_id)
            # Its notes may quote any row's cells.
            _keep_only(batch, partial(_is_not_among, gone), notes=[])
            if batch.upload_id:
                Upload.objects.filter(pk=batch.upload_id).only("pk").delete()


def unstarted_with(person: Person) -> list[Batch]:
    """Nobody has confirmed these. A row cannot be taken out of one, so it is discarded whole."""
    return _with_rows_of(person, Batch.objects.filter(confirmed_at=None))


def unfinished_with(person: Person) -> list[Batch]:
    """These have yet to start some rows, and so must keep them."""
    return _with_rows_of(person, Batch.objects.exclude(confirmed_at=None))


def uploads_with(person: Person) -> list[Upload]:
    """A file's heading need not be the field's name, so any cell counts."""
    listed = Upload.objects.defer("content")
    return [each for each in listed if _may_hold(person, Upload.objects.filter(pk=each.pk).first())]


def forget(person: Person, unstarted: list[Batch], uploads: list[Upload]) -> None:
    """For what belongs to no erased run, such as the rows of a file that were never started."""
    discard(Batch.objects.filter(pk__in=[each.pk for each in unstarted]))
    Upload.objects.filter(pk__in=[each.pk for each in uploads]).only("pk").delete()
    for batch in in_batches(Batch.objects.defer("rows")):
        notes = [each for each in batch.notes if not person.is_spelt_in(each)]
        _keep_only(batch, lambda _number, row: not person.is_in(row), notes)
        own = Batch.objects.filter(pk=batch.pk)
        for column in ("name", "error"):
            if person.is_spelt_in(getattr(batch, column)):
                own.update(**{column: ERASED})
        if batch.finished_at and person.is_in(batch.config):
            own.update(config=None)
    for layout in Layout.objects.all():
        if person.is_anywhere_in([layout.choices.get(name) for name in ("set", "only")]):
            layout.delete()


def _is_not_among(gone: set[int], number: int, row: Any) -> bool:
    return number not in gone


def _keep_only(batch: Batch, stays: Callable[[int, Any], bool], notes: list[str]) -> None:
    kept = {"preview": [row for row in batch.preview if stays(row[0], row[2])], "notes": notes}
    if batch.tally:
        listed = [line for line in batch.tally["listed"] if stays(line["number"], _told(line))]
        kept["tally"] = batch.tally | {"listed": listed}
    if any(getattr(batch, name) != value for name, value in kept.items()):
        Batch.objects.filter(pk=batch.pk).update(**kept)


def _told(line: dict[str, Any]) -> list[dict[str, Any]]:
    """What a changed row's line shows, under the names of its fields."""
    return [{".".join(map(str, path)): values} for path, *values in line.get("changes", [])]


def _with_rows_of(person: Person, batches: QuerySet[Batch]) -> list[Batch]:
    """One at a time, as the rows of each can be large."""
    return [
        batch
        for batch in batches.exclude(rows=None).defer("rows")
        for whole in Batch.objects.filter(pk=batch.pk).exclude(rows=None)
        if any(person.is_in(row.input) for row in stored_rows(whole))
    ]


def _may_hold(person: Person, upload: Upload | None) -> bool:
    if upload is None:
        return False
    with contextlib.suppress(Refused):
        rows = table_of(upload, Options(**upload.options))
        return person.is_spelt_in(upload.name) or any(person.is_named_in(row.cells) for row in rows)
    return True
