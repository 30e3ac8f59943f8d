"""Changes to a run that has started. `approvals.runs.actions` decides who may make them."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from workflows.db import writes
from workflows.db.user_model import User
from workflows.errors import Conflict, Invalid
from workflows.graphs import registry
from workflows.lib.values import column_text
from workflows.models import Pause, Run
from workflows.runs.further_input import take_next
from workflows.runs.transitions import follow_pauses, move, requeue, withdraw


def answer(run: Run, pause: Pause, value: Any, *, delayed: bool = False) -> None:
    """Record the resume value and queue the run. The caller holds the run's lock.

    No worker sees a `delayed` answer until `end_delay`, and `drop_delayed` takes it back.
    """
    from workflows.checkpoints.codec import Unstorable, encode

    try:
        stored = encode(value)
    except Unstorable as error:
        raise Invalid(_("This answer cannot be stored: %(why)s") % {"why": error}) from None
    if delayed:
        delay(run, pause, stored)
    else:
        _hand_over(run, pause, answer=stored)


def delay(run: Run, pause: Pause, stored: bytes | None = None) -> None:
    """Store an answer that workers may not take yet. With none, a cancellation is what waits."""
    _change_open(pause, answer=stored, delayed=True)
    if run.status == Run.Status.WAITING:
        requeue(run, delayed=True)


def end_delay(run: Run, pause: Pause) -> None:
    """Let workers have a delayed answer. The caller holds the run's lock."""
    _hand_over(run, pause, delayed=False)


def drop_delayed(run: Run, pause: Pause) -> None:
    """Take back a delayed answer, and reopen the pause. The caller holds the run's lock."""
    _change_open(pause, answer=None, delayed=False)
    if run.delayed:
        follow_pauses(run, list(run.pauses.live().only("run", "status", "delayed")))


def _hand_over(run: Run, pause: Pause, **fields: Any) -> None:
    _change_open(pause, status=Pause.Status.ANSWERED, **fields)
    # A run that is at work finds the answer when it next comes to rest.
    if run.status == Run.Status.WAITING or run.delayed:
        requeue(run)


def _change_open(pause: Pause, **fields: Any) -> None:
    if not writes.update(Pause, {"pk": pause.pk, "status": Pause.Status.OPEN}, **fields):
        raise Conflict(_("The run is no longer asking this question."))


@transaction.atomic
def continue_run(run_id: UUID, input: Any, *, actor: User | None = None) -> Run:
    """Give a finished chat its next message."""
    run = Run.objects.lock(run_id)
    inputs = registry.get(run.workflow).inputs
    if not inputs.is_chat:
        raise Conflict(_("Only a chat takes another message, and this run is not one."))
    if run.status != Run.Status.DONE:
        raise _wrong_status(run, _("A chat takes its next message once it is done."))
    if run.erased_at:
        raise Conflict(_("This chat's data was erased. Start a new one."))
    if run.pruned_at:
        raise Conflict(_("This chat's checkpoints have been pruned. Start a new one."))
    turn = inputs.next_turn(input)
    requeue(run, event="continued", actor=actor, next_input=turn, turn=run.turn + 1)
    return run


@transaction.atomic
def cancel_run(run_id: UUID, *, reason: str = "", actor: User | None = None) -> Run:
    run = Run.objects.lock(run_id)
    if run.status in Run.ENDED:
        raise _wrong_status(run, _("It can no longer be cancelled."))
    reason = column_text(reason.strip())
    # A worker keeps its lease, so that the step under way is recorded. It starts no other.
    move(run, Run.Status.CANCELLED, actor=actor, note=reason, error=reason)
    withdraw(run.pauses.live(), Pause.Status.CANCELLED)
    take_next(run)
    return run


@transaction.atomic
def retry_run(run_id: UUID, *, actor: User | None = None) -> Run:
    """Go on from the last checkpoint, with the answers already given."""
    from workflows.runs import rewind

    run = _stuck_run(run_id)
    if run.status == Run.Status.BLOCKED:
        rewind.accept_new_code(run)
    _try_again(run, "retried", actor)
    return run


@transaction.atomic
def ask_again(run_id: UUID, *, actor: User | None = None) -> Run:
    """Void the latest answers, and go back to where they were asked for."""
    from workflows.runs import rewind

    run = _stuck_run(run_id)
    if not (pauses := rewind.to_ask_again(run)):
        raise Conflict(_("This run has no question to ask again. Retry it instead."))
    if any(pause.is_remote and pause.consumed_in_attempt for pause in pauses):
        raise Conflict(_("A graph on another server may have taken the answer. Retry the run."))
    _require_nodes(run, [*pauses, *run.pauses.live()])
    rewind.void_answers(run, pauses)
    _try_again(run, "asked_again", actor)
    return run


def _require_nodes(run: Run, pauses: list[Pause]) -> None:
    """Refuse if a paused node is gone. Its answer would be voided, and nothing would ask again."""
    from workflows.graphs.fingerprints import digests_at, place_name

    if not (workflow := registry.workflows().get(run.workflow)):
        message = _(
            "The workflow “%(name)s” is not served, so it cannot ask again. Its answers are kept. "
            "Serve it again, or cancel the run."
        )
        raise Conflict(message % {"name": run.workflow})
    for place in (place for pause in pauses for place in pause.code if not workflow.needs_key):
        if not any(digests_at(workflow.graph, place)):
            message = _(
                "“%(node)s” is no longer in the graph, so it cannot ask again. The run's answers "
                "are kept. Put the node back, or cancel the run."
            )
            raise Conflict(message % {"node": place_name(place)})


def _stuck_run(run_id: UUID) -> Run:
    run = Run.objects.lock(run_id)
    if run.status not in Run.STUCK:
        raise _wrong_status(run, _("Only a failed or blocked run can be tried again."))
    return run


def _try_again(run: Run, event: str, actor: User | None) -> None:
    requeue(
        run,
        event=event,
        actor=actor,
        error="",
        traceback="",
        needs_probe=True,
        recoveries=0,
        excused=0,
    )


def _wrong_status(run: Run, rule: str) -> Conflict:
    words = {"status": run.get_status_display().lower(), "rule": rule}
    return Conflict(_("This run is %(status)s. %(rule)s") % words)
