"""Deletes the checkpoints of runs that have ended. Their outcome, steps and audit trail stay."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from workflows import pubsub, signals
from workflows.checkpoints import copy_delete
from workflows.db import clock
from workflows.db.sqlite import with_gaps
from workflows.graphs import registry
from workflows.models import Run, Thread
from workflows.models.runs import RunQuerySet


def prunable(ended_before: datetime, *, chats: bool = False) -> RunQuerySet:
    """A finished chat or thread can take more input, so it is left out unless `chats` is set.

    So is a finished run of a workflow that is not served now, as that may be a chat. A fork has
    its own copy of everything, and so depends on no other run's checkpoints.
    """
    ended = Run.objects.filter(
        status__in=Run.ENDED, status_at__lt=ended_before, pruned_at=None, lease_token=None
    )
    over_for_good = [name for name, each in registry.workflows().items() if not each.inputs.is_chat]
    final = Q(status=Run.Status.CANCELLED) | Q(workflow__in=over_for_good)
    open_threads = Thread.objects.filter(is_adopted=False, is_temporary=False, deleted_at=None)
    final &= Q(~Exists(open_threads.filter(pk=OuterRef("pk"))))
    deleted = Thread.objects.filter(pk=OuterRef("pk"), deleted_at__isnull=False)
    return (ended if chats else ended.filter(final | Exists(deleted))).order_by()


def prune(runs: RunQuerySet) -> Iterator[UUID]:
    """Yields each run once it is pruned. Stopping half way is safe."""
    for run_id in with_gaps(list(runs.values_list("pk", flat=True))):
        with transaction.atomic():
            run = Run.objects.lock(run_id)
            # It may have taken a message since it was listed.
            if not runs.filter(pk=run_id).update(pruned_at=clock.now()):
                continue
            copy_delete.delete(run_id)
            signals.run_changed.send(Run, run=run, event="pruned", actor=None, note="")
            pubsub.publish(pubsub.run_topic(run_id))
        yield run_id


def pruned_among(run_ids: Iterable[str]) -> list[str]:
    """For clearing up what runs keep outside the database. Text that is no run's id is left out."""
    ids = [each for each in run_ids if _is_id(each)]
    pruned = Run.objects.filter(pruned_at__isnull=False).only("pk").order_by()
    return [str(run_id) for run_id in pruned.in_bulk(ids)]


def _is_id(text: str) -> bool:
    try:
        return str(UUID(text)) == text
    except ValueError:
        return False
