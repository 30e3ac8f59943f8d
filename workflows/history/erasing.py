"""Empties an ended run of all that it was given and worked out. Its steps and times stay."""

from uuid import UUID

from django.db.models import Exists, OuterRef

from workflows.checkpoints import copy_delete
from workflows.db import clock
from workflows.models import Run, StreamPart, Thread, ThreadRun, ThreadTag
from workflows.models.runs import RunQuerySet, erased_key


def erasable() -> RunQuerySet:
    """A failed run is not among them, as it can be retried. Nor is a thread with input waiting."""
    waiting = ThreadRun.objects.filter(thread=OuterRef("pk"), status=ThreadRun.Status.WAITING)
    ended = Run.objects.filter(status__in=Run.ENDED, lease_token=None, erased_at=None)
    return ended.filter(~Exists(waiting)).order_by()


def erase(run: Run) -> None:
    """Hold the run's lock."""
    from workflows.checkpoints.codec import encode

    now = clock.now()
    run.key, run.title = run.key and erased_key(run.key), ""
    run.input, run.state = {}, {}
    run.context = run.config = run.next_input = run.fork_question = run.stream = None
    run.error = run.traceback = ""
    run.pruned_at, run.erased_at = run.pruned_at or now, now
    run.save()
    copy_delete.delete(run.pk)
    run.steps.update(error="", traceback="")
    run.pauses.update(
        **dict.fromkeys(["payload", "original", "response_schema", "expects"]),
        digest="",
        messages=[],
        tools={},
    )
    run.pauses.exclude(answer=None).update(answer=encode(None))
    erase_thread(run.pk)


def erase_thread(thread_id: UUID) -> None:
    if Thread.objects.filter(pk=thread_id).update(metadata={}):
        ThreadTag.objects.filter(thread=thread_id).delete()
        StreamPart.objects.filter(thread=thread_id).delete()
        turns = ThreadRun.objects.filter(thread=thread_id)
        turns.update(metadata={}, input=None, context=None, config=None, refusal="")
