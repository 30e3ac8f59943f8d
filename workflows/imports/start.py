"""Starts a checked file's runs. However often that is cut off, each row starts once."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any
from uuid import UUID, uuid4

from django.db import connection, transaction
from django.db.models import Q, QuerySet

from workflows import periodic, pubsub
from workflows.checkpoints.packing import seal, unseal
from workflows.db import clock, sqlite
from workflows.db.user_model import User
from workflows.errors import Refused
from workflows.graphs import registry
from workflows.imports.repeats import Kind, Marker, Verdict
from workflows.imports.tables import Checked
from workflows.lib import strict_json
from workflows.lib.values import column_text, jsonable
from workflows.models import Batch, BatchRow, Run, Upload
from workflows.runs.start import BATCH_SIZE, new_run, queue_new

if TYPE_CHECKING:
    # A worker imports this module, and the file readers are slow to import.
    from workflows.imports.tally import Tally
    from workflows.imports.validation import CheckedFile

LEASE = timedelta(seconds=20)
UNCONFIRMED_FOR = timedelta(days=1)


def batch_topic(batch_id: UUID) -> str:
    return f"batch:{batch_id}"


@transaction.atomic
def open_batch(
    file: "CheckedFile", found: "Tally", name: str, requester: User | None = None, **more: Any
) -> Batch:
    """The same rows from the same person are the same batch, until that has been confirmed."""
    content = hashlib.sha256(
        json.dumps([file.workflow, jsonable(requester and requester.pk), file.config]).encode()
    )
    for row in file.rows:
        content.update(json.dumps([row.key, row.text]).encode())
    begun = Batch.objects.filter(digest=content.hexdigest(), confirmed_at__isnull=False)
    begun.update(digest=uuid4().hex)
    batch, _created = Batch.objects.update_or_create(
        digest=uuid4().hex if file.again else content.hexdigest(),
        defaults={
            "workflow": file.workflow,
            "name": column_text(name, 255),
            "requester": requester,
            "file_digest": file.digest,
            "total": len(file.rows),
            "preview": file.preview,
            "notes": file.notes,
            "config": file.config,
            "tally": {"counts": found.counts, "listed": found.listed},
            "created_at": clock.now(),
            **more,
        },
    )
    return batch


def keep_for_later(batch: Batch, rows: Sequence[Checked]) -> None:
    """Store the rows of an upload, for a worker to start once the person confirms."""
    unconfirmed = Batch.objects.filter(pk=batch.pk, confirmed_at=None)
    unconfirmed.update(rows=seal("\n".join(map(strict_json.dumps, rows)).encode()))


def confirm(batch: Batch, *, resend: bool = False) -> None:
    """With `resend`, also start the rows that can be sent in place of an earlier run."""
    unconfirmed = Batch.objects.filter(pk=batch.pk, confirmed_at=None)
    unconfirmed.update(confirmed_at=clock.now(), resend=resend)
    batch.refresh_from_db(fields=["confirmed_at", "resend"])
    pubsub.publish(batch_topic(batch.pk))


@transaction.atomic
def discard(batches: QuerySet[Batch]) -> None:
    """Delete those of them that nobody has confirmed."""
    unconfirmed = batches.filter(confirmed_at=None).select_for_update().values_list("pk", flat=True)
    Batch.objects.filter(pk__in=list(unconfirmed)).only("pk").delete()


def start_rows(
    batch: Batch,
    rows: Sequence[Checked],
    progress: Callable[[int], object] = lambda count: None,
    *,
    again: bool = False,
) -> Counter[str]:
    """Start a confirmed batch's runs in chunks, and call `progress` with the size of each.

    Returns how many of the rows that this call dealt with were of each kind.
    """
    marker, counts = Marker(registry.get(batch.workflow)), Counter[str]()
    marker.mark_stored_runs()
    for start in range(0, len(rows), BATCH_SIZE):
        chunk = rows[start : start + BATCH_SIZE]
        # A chunk that is already dealt with needs no write lock, and so no gap.
        if Batch.objects.filter(pk=batch.pk, rows_started=start, stopped_at=None).exists():
            if counts and connection.vendor == "sqlite":
                time.sleep(sqlite.GAP_SECONDS)
            counts.update(_start_chunk(batch, marker, start, chunk, again))
        progress(len(chunk))
    unfinished = Batch.objects.filter(pk=batch.pk, finished_at=None, stopped_at=None)
    with transaction.atomic():
        if unfinished.update(finished_at=clock.now(), rows=None) and _is_held(batch):
            _release(batch.pk)
    pubsub.publish(batch_topic(batch.pk))
    return counts


@transaction.atomic
def _start_chunk(
    batch: Batch, marker: Marker, start: int, rows: Sequence[Checked], again: bool
) -> list[str]:
    # Moving the count on is the claim: of two workers with one batch, only one gets each chunk.
    next_up = Batch.objects.filter(pk=batch.pk, rows_started=start, stopped_at=None)
    if not next_up.update(rows_started=start + len(rows), busy_until=clock.now() + LEASE):
        return []
    # The rows are judged again, as other runs may have started since the preview.
    marker.lock()
    marker.mark_stored_runs()
    verdicts = marker.judge(rows, batch.config, again=again)
    links = [_link(batch, row, verdict) for row, verdict in zip(rows, verdicts, strict=True)]
    if fresh := [link for link in links if link.kind in BatchRow.STARTED]:
        is_held = _is_held(batch)
        for link in fresh:
            link.run.delayed = is_held
        runs = queue_new([link.run for link in fresh], arrived_at=batch.confirmed_at)
        for link, run in zip(fresh, runs, strict=True):
            link.kind, link.run = link.kind if run is link.run else Kind.REPEATED, run
    BatchRow.objects.bulk_create(links)
    pubsub.publish(batch_topic(batch.pk))
    return [str(link.kind) for link in links]


def _is_held(batch: Batch) -> bool:
    """Whether no row may begin until all are queued, as the workflow compares them."""
    return batch.total > BATCH_SIZE and registry.get(batch.workflow).declares("whole_files")


def _release(batch_id: UUID) -> None:
    """Call it with the batch's row locked, so that a stop cannot come in between."""
    not_begun(batch_id).filter(delayed=True).update(delayed=False)
    pubsub.wake_workers()


def not_begun(batch_id: UUID) -> QuerySet[Run]:
    own = BatchRow.objects.filter(batch=batch_id, kind__in=BatchRow.STARTED).values("run")
    queued = Run.objects.filter(status=Run.Status.QUEUED, priority=Run.Priority.BATCH, attempts=0)
    return queued.filter(pk__in=own, needs_probe=False, next_input__isnull=False).order_by()


def _link(batch: Batch, row: Checked, verdict: Verdict) -> BatchRow:
    """The row with its run, which may not be saved yet."""
    earlier = verdict.earlier[0] if verdict.earlier else None
    resends = batch.resend and earlier is not None and row.replaces == str(earlier.pk)
    if earlier and not resends:
        return BatchRow(batch=batch, number=row.number, kind=verdict.kind, run=earlier)
    run = new_run(
        batch.workflow, row.input, key=row.key, config=batch.config, requester=batch.requester
    )
    run.mark = row.mark
    if earlier:
        # The first run keeps the key.
        run.key, run.replaces = None, earlier
    return BatchRow(
        batch=batch, number=row.number, kind=Kind.RESENT if earlier else Kind.NEW, run=run
    )


@periodic.every(seconds=1)
def start_confirmed_uploads() -> None:
    now = clock.now()
    waiting = Batch.objects.filter(finished_at=None, stopped_at=None, rows__isnull=False, error="")
    waiting = waiting.exclude(confirmed_at=None)
    free = waiting.filter(Q(busy_until=None) | Q(busy_until__lt=now))
    for batch in free.select_related("requester").defer("rows", "preview", "tally"):
        if free.filter(pk=batch.pk).update(busy_until=now + LEASE):
            try:
                start_rows(batch, stored_rows(batch))
            except Refused as error:  # Its workflow is gone, or one of its keys was just taken.
                Batch.objects.filter(pk=batch.pk).update(error=column_text(str(error)))
                pubsub.publish(batch_topic(batch.pk))


@periodic.every(seconds=5)
def release_abandoned_rows() -> None:
    """Let the held rows go of an import that failed, or whose command was cut off."""
    idle = Batch.objects.filter(finished_at=None, stopped_at=None, busy_until__lt=clock.now())
    abandoned = idle.filter(Q(rows=None) | ~Q(error=""))
    for batch_id in list(abandoned.values_list("pk", flat=True)):
        with transaction.atomic():
            if abandoned.filter(pk=batch_id).update(busy_until=None):
                _release(batch_id)


@periodic.every(seconds=600)
def delete_old_uploads() -> None:
    before = clock.now() - UNCONFIRMED_FOR
    discard(Batch.objects.filter(created_at__lt=before))
    Upload.objects.filter(created_at__lt=before).only("pk").delete()


def stored_rows(batch: Batch) -> list[Checked]:
    stored = unseal(bytes(batch.rows or b""))
    if batch.tally is not None:
        return [Checked(*json.loads(line)) for line in stored.split(b"\n")]
    # Release 0.1.0 stored one list, with no marks.
    marker, times, rows = Marker(registry.get(batch.workflow)), Counter[str](), []
    for number, key, input in json.loads(stored):
        times[mark := marker.mark(input)] += 1
        rows.append(Checked(number, key, strict_json.dumps(input), mark, times[mark]))
    return rows
