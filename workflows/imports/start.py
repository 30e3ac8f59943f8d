"""Starts a checked file's runs. However often that is cut off, each row starts once."""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID, uuid4

from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from workflows import periodic, pubsub
from workflows.checkpoints.packing import seal, unseal
from workflows.db.user_model import User
from workflows.errors import Refused
from workflows.imports.tables import Checked, CheckedFile
from workflows.lib import strict_json
from workflows.lib.values import column_text, jsonable
from workflows.models import Batch, BatchRow
from workflows.runs.start import BATCH_SIZE, new_run, queue_new

PREVIEW_ROWS = 10
LEASE = timedelta(seconds=20)
UNCONFIRMED_FOR = timedelta(days=1)
# SQLite has no queue for its one write lock: whoever waits tries again every 0.1 seconds. With no
# longer gap than that between chunks, a reviewer's decision would wait for the whole import.
SQLITE_GAP_SECONDS = 0.12


@dataclass(frozen=True)
class Result:
    started: int
    existing: int


def batch_topic(batch_id: UUID) -> str:
    return f"batch:{batch_id}"


def open_batch(
    file: CheckedFile, name: str, requester: User | None = None, *, again: bool = False
) -> Batch:
    """The same rows from the same person are the same batch, unless they are wanted `again`."""
    content = [file.workflow, jsonable(requester and requester.pk), [row[1:] for row in file.rows]]
    content += [file.config] if file.config else []
    salt = uuid4().hex if again else ""
    batch, _created = Batch.objects.get_or_create(
        digest=hashlib.sha256((json.dumps(content, sort_keys=True) + salt).encode()).hexdigest(),
        defaults={
            "workflow": file.workflow,
            "name": column_text(name, 255),
            "requester": requester,
            "total": len(file.rows),
            "preview": file.rows[:PREVIEW_ROWS],
            "notes": file.notes,
            "config": file.config,
        },
    )
    return batch


def keep_for_later(batch: Batch, rows: Sequence[Checked]) -> None:
    """Store the rows of an upload, for a worker to start once the person confirms."""
    unfinished = Batch.objects.filter(pk=batch.pk, finished_at=None)
    unfinished.update(rows=seal(strict_json.dumps(rows).encode()), error="")


def confirm(batch: Batch) -> None:
    Batch.objects.filter(pk=batch.pk, confirmed_at=None).update(confirmed_at=timezone.now())
    pubsub.publish(batch_topic(batch.pk))


def start_rows(
    batch: Batch, rows: Sequence[Checked], progress: Callable[[int], object] = lambda count: None
) -> Result:
    """Start the batch's runs in chunks, and call `progress` with the size of each."""
    confirm(batch)
    started, wrote = 0, False
    for start in range(0, len(rows), BATCH_SIZE):
        chunk = rows[start : start + BATCH_SIZE]
        # A chunk that is already dealt with needs no write lock, and so no gap.
        if Batch.objects.filter(pk=batch.pk, rows_started=start).exists():
            if wrote and connection.vendor == "sqlite":
                time.sleep(SQLITE_GAP_SECONDS)
            started += _start_chunk(batch, start, chunk)
            wrote = True
        progress(len(chunk))
    Batch.objects.filter(pk=batch.pk, finished_at=None).update(
        finished_at=timezone.now(), rows=None
    )
    pubsub.publish(batch_topic(batch.pk))
    return Result(started, len(rows) - started)


@transaction.atomic
def _start_chunk(batch: Batch, start: int, rows: Sequence[Checked]) -> int:
    # Moving the count on is the claim: of two imports of one file, only one gets each chunk.
    next_up = Batch.objects.filter(pk=batch.pk, rows_started=start)
    if not next_up.update(rows_started=start + len(rows), busy_until=timezone.now() + LEASE):
        return 0
    drafts = [
        new_run(
            batch.workflow, row.input, key=row.key, config=batch.config, requester=batch.requester
        )
        for row in rows
    ]
    runs = queue_new(drafts)
    BatchRow.objects.bulk_create(
        BatchRow(batch=batch, number=row.number, run=run)
        for row, run in zip(rows, runs, strict=True)
    )
    pubsub.publish(batch_topic(batch.pk))
    return sum(run is draft for run, draft in zip(runs, drafts, strict=True))


@periodic.every(seconds=1)
def start_confirmed_uploads() -> None:
    now = timezone.now()
    waiting = Batch.objects.filter(finished_at=None, rows__isnull=False, error="")
    free = waiting.filter(Q(busy_until=None) | Q(busy_until__lt=now))
    for batch in free.select_related("requester").defer("rows"):
        if not batch.confirmed_at:
            if batch.created_at < now - UNCONFIRMED_FOR:
                free.filter(pk=batch.pk, confirmed_at=None).delete()
        elif free.filter(pk=batch.pk).update(busy_until=now + LEASE):
            rows = [Checked(*row) for row in json.loads(unseal(batch.rows or b""))]
            try:
                start_rows(batch, rows)
            except Refused as error:  # Someone took one of its keys after it was checked.
                Batch.objects.filter(pk=batch.pk).update(error=column_text(str(error)))
                pubsub.publish(batch_topic(batch.pk))
