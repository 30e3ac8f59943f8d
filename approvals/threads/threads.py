"""Making, finding, changing and deleting threads. Any run that a person may see is one to them."""

import contextlib
from typing import Any
from uuid import UUID, uuid4

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from approvals import audit
from approvals.models import Schedule
from approvals.runs.actions import visible_runs
from approvals.threads import metadata
from approvals.threads.callers import Caller
from approvals.users.accounts import name_of
from workflows import pubsub
from workflows.db import clock
from workflows.errors import Conflict, NotFound
from workflows.models import Run, StreamPart, Thread, ThreadRun, ThreadTag
from workflows.runs import config as run_config
from workflows.runs import control, stop_messages, thread_runs


@transaction.atomic
def create(
    caller: Caller,
    thread_id: UUID | None = None,
    given: dict[str, Any] | None = None,
    *,
    may_exist: bool = False,
    is_temporary: bool = False,
) -> Thread:
    if may_exist and thread_id:
        with contextlib.suppress(NotFound):
            return find(caller, thread_id)
    caller.require_requester()
    thread = Thread(
        id=thread_id or uuid4(),
        owner=caller.user,
        owner_name=name_of(caller.user) if caller.user else "",
        is_temporary=is_temporary,
    )
    if not (thread_id and Run.objects.filter(pk=thread_id).exists()):
        with contextlib.suppress(IntegrityError), transaction.atomic():
            thread.save(force_insert=True)
            add_metadata(thread, given or {})
            return thread
    with contextlib.suppress(NotFound):
        if may_exist:
            return find(caller, thread.pk)  # Another request has just made it.
    raise Conflict(
        _("This thread id is taken. A deleted thread keeps its id, as the audit trail names it.")
    )


def find(caller: Caller, thread_id: UUID) -> Thread:
    """For a run that was started in another way it is not saved, until `lock` adopts that."""
    if found := caller.threads().select_related("run").filter(pk=thread_id).first():
        return found
    if run := visible_runs(caller.roles).filter(pk=thread_id, thread=None).first():
        return standing_for(run)
    raise NotFound(_("There is no such thread, or you may not see it."))


def standing_for(run: Run) -> Thread:
    return Thread(
        id=run.pk,
        run=run,
        owner_id=run.requester_id,
        owner_name=run.identity,
        metadata=graph_metadata(run.workflow, run_config.assistant_id(run.workflow)),
        is_adopted=True,
        created_at=run.created_at,
        updated_at=run.created_at,
    )


def graph_metadata(workflow: str, assistant_id: UUID) -> dict[str, Any]:
    return {"graph_id": workflow, "assistant_id": str(assistant_id)}


def lock(caller: Caller, thread_id: UUID) -> Thread:
    """Lock the thread, and then its run. Every change to a thread starts here."""
    if (found := find(caller, thread_id))._state.adding:
        _adopt(found)
    kept = Thread.objects.filter(pk=thread_id, deleted_at=None).select_for_update(no_key=True)
    if not (thread := kept.first()):
        raise NotFound(_("There is no such thread, or you may not see it."))
    if thread.run_id:
        thread.run = Run.objects.lock(thread_id)
        if not thread.run.thread_run_id:
            _begin_following(thread.run)
    return thread


def _adopt(thread: Thread) -> None:
    with contextlib.suppress(IntegrityError), transaction.atomic():
        thread.save(force_insert=True)
        add_metadata(thread, {})


def _begin_following(run: Run) -> None:
    """One thread run stands for all that an adopted run has done so far."""
    so_far = ThreadRun(
        thread_id=run.pk,
        assistant_id=run_config.assistant_id(run.workflow),
        cause=ThreadRun.Cause.INPUT,
        by_id=run.requester_id,
        modes=["values"],
    )
    thread_runs.begin(run, so_far)
    thread_runs.follow(run)


def add_metadata(thread: Thread, given: dict[str, Any]) -> None:
    """Save the thread with it. Hold the thread's lock."""
    thread.metadata, thread.updated_at = metadata.checked(thread.metadata | given), clock.now()
    thread.save()
    tags, stored = metadata.tags_of(thread.metadata), thread.tags.values_list("digest", flat=True)
    had = set(stored)
    if had - tags:
        thread.tags.filter(digest__in=had - tags).delete()
    ThreadTag.objects.bulk_create(ThreadTag(thread=thread, digest=each) for each in tags - had)


@transaction.atomic
def change(caller: Caller, thread_id: UUID, given: dict[str, Any]) -> Thread:
    caller.require_control(thread := lock(caller, thread_id))
    add_metadata(thread, given)
    return thread


@transaction.atomic
def delete(caller: Caller, thread_id: UUID) -> None:
    """Cancel its run, and hide it from this API. The desk keeps the run and its decisions."""
    caller.require_control(find(caller, thread_id))
    # Before the thread is locked, in the order in which a schedule that fires takes the two.
    Schedule.objects.filter(thread=thread_id).delete()
    thread = lock(caller, thread_id)
    if not (run := thread.run):
        thread.delete()
        return
    for waiting in thread.runs.filter(status=ThreadRun.Status.WAITING):
        thread_runs.drop(waiting)
    if run.status not in Run.ENDED:
        control.cancel_run(run.pk, reason=stop_messages.THREAD_DELETED, actor=caller.user)
    thread.metadata, thread.deleted_at = {}, clock.now()
    add_metadata(thread, {})
    thread.runs.update(metadata={}, input=None)
    StreamPart.objects.filter(thread=thread).delete()
    audit.record("thread.deleted", caller.user, run=run)
    pubsub.publish(pubsub.run_topic(run.pk))
