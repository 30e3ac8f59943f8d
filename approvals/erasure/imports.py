"""Erases what imports keep beside their runs: files, first rows and remembered choices."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction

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


def forget(person: Person) -> None:
    """Also in files whose rows never became runs. One that nobody has confirmed is discarded."""
    for batch in in_batches(Batch.objects.defer("rows")):
        if batch.confirmed_at is None and _has_rows_of(person, batch):
            discard(Batch.objects.filter(pk=batch.pk))
            continue
        notes = [each for each in batch.notes if not person.is_spelt_in(each)]
        _keep_only(batch, lambda _number, row: not person.is_anywhere_in(row), notes)
        own = Batch.objects.filter(pk=batch.pk)
        for column in ("name", "error"):
            if person.is_spelt_in(getattr(batch, column)):
                own.update(**{column: ERASED})
        if batch.finished_at and person.is_in(batch.config):
            own.update(config=None)
    for key in list(Upload.objects.values_list("pk", flat=True)):
        if (upload := Upload.objects.filter(pk=key).first()) and _may_hold(person, upload):
            upload.delete()
    for layout in Layout.objects.all():
        if person.is_anywhere_in(layout.choices):
            layout.delete()


def unfinished_with(person: Person) -> Iterator[Batch]:
    """Imports that have yet to start some rows, and so must keep them."""
    begun = Batch.objects.filter(confirmed_at__isnull=False, rows__isnull=False)
    return (batch for batch in in_batches(begun.defer("rows")) if _has_rows_of(person, batch))


def _is_not_among(gone: set[int], number: int, row: Any) -> bool:
    return number not in gone


def _keep_only(batch: Batch, stays: Callable[[int, Any], bool], notes: list[str]) -> None:
    kept = {"preview": [row for row in batch.preview if stays(row[0], row[1:])], "notes": notes}
    if batch.tally:
        listed = [line for line in batch.tally["listed"] if stays(line["number"], line)]
        kept["tally"] = batch.tally | {"listed": listed}
    if any(getattr(batch, name) != value for name, value in kept.items()):
        Batch.objects.filter(pk=batch.pk).update(**kept)


def _has_rows_of(person: Person, batch: Batch) -> bool:
    stored = Batch.objects.filter(pk=batch.pk).first()
    rows = stored_rows(stored) if stored and stored.rows else []
    return any(person.is_in(row.input) for row in rows)


def _may_hold(person: Person, upload: Upload) -> bool:
    """A file's heading need not be the field's name, so any cell counts."""
    with contextlib.suppress(Refused):
        table = table_of(upload, Options(**upload.options))
        return person.is_named_in(upload.name) or any(
            person.is_named_in(row.cells) for row in table
        )
    return True
