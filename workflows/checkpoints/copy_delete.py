"""Copies and deletes a thread's checkpoints."""

from collections.abc import Collection, Iterable
from uuid import UUID

from django.db import transaction

from workflows.checkpoints import loading
from workflows.checkpoints import sql as checkpoint_sql
from workflows.checkpoints.codec import PLAIN_SERDE, decode
from workflows.checkpoints.packing import from_row
from workflows.db.batches import in_batches
from workflows.langgraph_internals import delta_channels
from workflows.models import Blob, Checkpoint, Write

CHUNK = 200


@transaction.atomic
def delete(thread: UUID) -> None:
    for model in (Checkpoint, Write, Blob):
        model.objects.filter(run_id=thread).delete()


@transaction.atomic
def copy(source: UUID, target: UUID, only: Collection[str] | None = None) -> None:
    """Copy the checkpoints with these ids, or all, with their writes and blobs."""
    stored = Checkpoint.objects.filter(run_id=source).order_by("pk")
    keys = [
        pk for pk, id in stored.values_list("pk", "checkpoint_id") if only is None or id in only
    ]
    for start in range(0, len(keys), CHUNK):
        chunk = list(stored.filter(pk__in=keys[start : start + CHUNK]))
        rows = checkpoint_sql.complete(source, [checkpoint_sql.row_of(each) for each in chunk])
        checkpoint_sql.save(target, checkpoint_sql.Rows([], rows.writes, rows.blobs))
        for each in chunk:
            each.pk, each.run_id = None, target
            each.abandoned = each.abandoned and only is None
        Checkpoint.objects.bulk_create(chunk)


@transaction.atomic
def keep_latest(thread: UUID) -> None:
    """Keep each namespace's latest checkpoint, and those that its DeltaChannels are read from."""
    stored, kept = Checkpoint.objects.filter(run_id=thread), set()
    for namespace in stored.values_list("namespace", flat=True).distinct():
        for row in checkpoint_sql.load_one(thread, namespace, None).checkpoints:
            kept.add(row.checkpoint_id)
            deltas = delta_channels(decode(row.metadata, PLAIN_SERDE))
            unseeded = set(deltas) - row.values.keys()
            config = loading.config_for(thread, namespace, row.checkpoint_id)
            for ancestor in loading.ancestors(config) if unseeded else []:
                kept.add(ancestor.checkpoint_id)
                if not (unseeded := unseeded - ancestor.values.keys()):
                    break
    _remove(thread, set(stored.values_list("checkpoint_id", flat=True)) - kept)


@transaction.atomic
def delete_by_metadata(key: str, values: Collection[str]) -> None:
    """This reads every checkpoint of every thread."""
    doomed: dict[UUID, list[str]] = {}
    for each in in_batches(Checkpoint.objects.all()) if values else []:
        if decode(checkpoint_sql.row_of(each).metadata, PLAIN_SERDE).get(key) in values:
            doomed.setdefault(each.run_id, []).append(each.checkpoint_id)
    for thread, checkpoint_ids in doomed.items():
        _remove(thread, checkpoint_ids)


def _remove(thread: UUID, checkpoint_ids: Iterable[str]) -> None:
    checkpoints = Checkpoint.objects.filter(run_id=thread)
    writes, blobs = Write.objects.filter(run_id=thread), Blob.objects.filter(run_id=thread)
    for chunk in _chunks(checkpoint_ids):
        checkpoints.filter(checkpoint_id__in=chunk).delete()
        writes.filter(checkpoint_id__in=chunk).delete()
    nodes = [node for each in checkpoints for node in checkpoint_sql.row_of(each).values.values()]
    nodes += [from_row(data) for data in writes.values_list("data", flat=True)]
    used = checkpoint_sql.load_blobs(thread, nodes)
    unused = [pk for pk, digest in blobs.values_list("pk", "digest") if bytes(digest) not in used]
    for chunk in _chunks(unused):
        blobs.filter(pk__in=chunk).delete()


def _chunks(keys: Iterable[str | int]) -> Iterable[list[str | int]]:
    every = list(keys)
    return (every[start : start + CHUNK] for start in range(0, len(every), CHUNK))
