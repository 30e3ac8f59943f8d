"""Keeps a thread's `ThreadRun`s in step with its run. The caller holds the run's lock."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from workflows import periodic, pubsub
from workflows.db import clock, writes
from workflows.models import Pause, Run, StreamPart, ThreadRun
from workflows.runs import stop_messages

# For this long a client that lost its connection can catch up.
STREAM_KEPT = timedelta(hours=1)
DELETED_AT_ONCE = 200


def asked_as(event: str) -> str:
    """The stream mode by which clients ask for events of this name."""
    return "messages-tuple" if event == "messages" else event


def current(run: Run) -> ThreadRun:
    return ThreadRun.objects.get(pk=UUID(str(run.thread_run_id)))


def begin(run: Run, thread_run: ThreadRun) -> ThreadRun:
    thread_run.status, thread_run.began_at = ThreadRun.Status.ACTIVE, clock.now()
    thread_run.config = thread_run.context = None
    thread_run.save()
    run.thread_run_id = thread_run.pk
    writes.update(Run, {"pk": run.pk}, thread_run_id=thread_run.pk)
    _add(thread_run, [["metadata", "", {"run_id": str(thread_run.pk), "attempt": 1}]])
    return thread_run


def follow(run: Run) -> None:
    """Call it when a run's status or lease has changed."""
    if not run.thread_run_id:
        return
    last = current(run)
    is_over = last.status != ThreadRun.Status.ACTIVE
    if is_over and (run.is_at_work or run.status == Run.Status.CANCELLED):
        # Clients that have joined the thread hear of it as they would of a run of their own.
        like = {name: getattr(last, name) for name in ("assistant_id", "modes", "with_subgraphs")}
        last = begin(run, ThreadRun(thread_id=run.pk, cause=ThreadRun.Cause.DESK, **like))
    elif is_over:
        return
    # A cancelled run's step goes on until its worker gives the lease back.
    if not (run.is_at_work or run.lease_token):
        _end(run, last)


def note_refusal(run: Run, reason: str) -> None:
    if run.thread_run_id:
        theirs = ThreadRun.objects.exclude(cause=ThreadRun.Cause.DESK)
        theirs.filter(pk=run.thread_run_id).update(refusal=reason)


def drop(thread_run: ThreadRun) -> None:
    """End one that has not begun."""
    thread_run.config = thread_run.context = None
    _close(thread_run, ThreadRun.Status.INTERRUPTED, {"state": None, "error": None, "pauses": []})


def ending_of(run: Run) -> dict[str, Any]:
    """How a run that is at rest stands. See `StreamPart.ending`."""
    return {"state": run.state, "error": error_of(run), "pauses": open_pauses(run)}


def open_pauses(run: Run) -> list[int]:
    if run.status not in (Run.Status.WAITING, *Run.ACTIVE):
        return []
    return list(run.pauses.filter(status=Pause.Status.OPEN).values_list("pk", flat=True))


def error_of(run: Run) -> dict[str, str] | None:
    """In the shape that LangGraph's clients read."""
    if run.status not in Run.STUCK:
        return None
    raised = stop_messages.RAISED.partition("%(node)s")[2].removesuffix("%(error)s")
    name, _, message = (run.error.partition(raised)[2] or run.error).partition(": ")
    if name.isidentifier():
        return {"error": name, "message": message}
    return {"error": f"Run{run.status.title()}", "message": run.error}


def _end(run: Run, thread_run: ThreadRun) -> None:
    ending = ending_of(run)
    if thread_run.refusal and not ending["error"]:
        ending["error"] = {"error": "AnswerRefused", "message": thread_run.refusal}
    status = ThreadRun.Status.ERROR if ending["error"] else ThreadRun.Status.SUCCESS
    if run.status == Run.Status.CANCELLED:
        status = ThreadRun.Status.INTERRUPTED
        if not thread_run.was_stopped:
            ending["error"] = {"error": "RunCancelled", "message": run.error or "It was cancelled."}
    _close(thread_run, status, ending)


def _close(thread_run: ThreadRun, status: ThreadRun.Status, ending: dict[str, Any]) -> None:
    thread_run.status, thread_run.ended_at = status, clock.now()
    thread_run.save()
    _add(thread_run, [], ending)


def repeat_state(run: Run, thread_run: ThreadRun) -> None:
    """For one that ends without any work. Clients take the last values for a run's result."""
    _add(thread_run, [["values", "", run.state]])


def _add(thread_run: ThreadRun, events: list[Any], ending: Any = None) -> None:
    thread = thread_run.thread_id
    writes.insert(
        [StreamPart(thread_id=thread, thread_run=thread_run, events=events, ending=ending)]
    )
    topic = pubsub.run_topic(thread)
    pubsub.publish(topic, *([pubsub.urgent(topic)] if ending else []))


@periodic.every(seconds=60)
def delete_old_streams() -> None:
    old = StreamPart.objects.filter(created_at__lt=clock.now() - STREAM_KEPT)
    while keys := list(old.values_list("pk", flat=True)[:DELETED_AT_ONCE]):
        old.filter(pk__in=keys).delete()
