"""Records how an attempt ended, and brings the run's pauses into line with what the graph asks."""

import logging
from contextlib import ExitStack
from typing import Any

from django.db.models import QuerySet

from workflows import conf, signals
from workflows.db import commits, writes
from workflows.db import threads as db_threads
from workflows.db.compiled import compiled
from workflows.db.threads import Share
from workflows.engine import leases
from workflows.engine.attempt import Attempt, Outcome
from workflows.engine.exceptions import Blocked, LeaseLost, Released
from workflows.engine.interrupts import InterruptLog, vanished
from workflows.lib.values import column_text
from workflows.models import Outline, Pause, Run
from workflows.runs import stop_messages, thread_runs
from workflows.runs.further_input import take_next
from workflows.runs.transitions import follow_pauses, move, requeue, withdraw

logger = logging.getLogger(__name__)


async def finish(attempt: Attempt, outcome: Outcome) -> None:
    """What the attempt has yet to save shares this commit, if it can. Raises `LeaseLost`."""

    def as_part(ending: ExitStack) -> None:
        attempt.buffer.flush_as_part(ending, final=True)
        _finish(attempt, outcome)

    def apart() -> None:
        attempt.buffer.flush(final=True)
        db_threads.patiently(conf.LEASE_SECONDS.value, _finish, attempt, outcome)

    await db_threads.result(db_threads.submit(apart, share=Share("finish", as_part, always=True)))


@commits.leased("finish")
def _finish(attempt: Attempt, outcome: Outcome) -> None:
    if attempt.buffer.has_gap:
        outcome = Outcome(attempt.buffer.halt)
    run = Run.objects.lock(attempt.lease.run.pk)
    if run.lease_token != attempt.lease.token:
        raise LeaseLost("Another worker has the run.")
    if outcome.stream:
        writes.insert(outcome.stream)
    if outcome.halt:
        leases.stop_steps(run)
    if attempt.outline and attempt.outline[0] != run.outline_id:
        digest, shape = attempt.outline
        if not _stored_outline(digest=digest):
            Outline.objects.bulk_create([Outline(digest, shape)], ignore_conflicts=True)
        outcome.fields["outline_id"] = digest
    if run.status == Run.Status.CANCELLED:
        Run.objects.filter(pk=run.pk).update(**outcome.fields)
        leases.release(run)
        return

    fields: dict[str, Any] = {**outcome.fields, **leases.NO_LEASE}
    live = leases.live_pauses(run_ids=[run.pk]) if attempt.lease.pauses else []
    _reopen_refused(run, live, attempt.interrupt_log)
    halt = outcome.halt
    asked_again = {draft.interrupt_id for draft in outcome.asked}
    refused = {pause.interrupt_id for pause in live if pause.pk in attempt.interrupt_log.refused}
    if halt is None and refused - asked_again:
        halt = Blocked(stop_messages.REFUSAL_CAUGHT)
    halt = halt or _unheard(live, outcome.asked, attempt.interrupt_log)

    if isinstance(halt, Released):
        requeue(run, **fields)
    elif halt:
        status = Run.Status.BLOCKED if isinstance(halt, Blocked) else Run.Status.FAILED
        error = column_text(str(halt))
        logger.warning("run=%s is %s: %s", run.pk, status, error)
        move(run, status, note=error, error=error, traceback=outcome.traceback, **fields)
    else:
        fields |= {"needs_probe": False, "recoveries": 0, "excused": 0}
        follow_pauses(run, _reconcile(run, live, outcome.asked), **fields)
    take_next(run)


@compiled
def _stored_outline(*, digest: str) -> QuerySet[Outline, str]:
    return Outline.objects.filter(pk=digest).values_list("pk", flat=True)


def _reopen_refused(run: Run, live: list[Pause], interrupt_log: InterruptLog) -> None:
    for pause in live:
        if pause.pk in interrupt_log.refused:
            pause.status, pause.answer = Pause.Status.OPEN, None
            pause.save(update_fields=["status", "answer"])
            reason = interrupt_log.refused[pause.pk]
            signals.answer_refused.send(Pause, pause=pause, reason=reason)
            thread_runs.note_refusal(run, reason)


def _unheard(live: list[Pause], asked: list[Pause], interrupt_log: InterruptLog) -> Blocked | None:
    """Block the run if the graph returned without taking an answer that it was owed.

    LangGraph ignores an answer that it cannot place, so a clean return proves nothing.
    """
    digests = {draft.interrupt_id: draft.digest for draft in asked}
    asking = {draft.node_task_id for draft in asked}
    for pause in live:
        if pause.status != Pause.Status.ANSWERED:
            continue
        sent = pause.pk in interrupt_log.sent
        if pause.node_task_id not in asking or (
            sent and digests.get(pause.interrupt_id) == pause.digest
        ):
            return vanished(pause)
        if sent and pause.interrupt_id not in digests:
            return Blocked(stop_messages.ASKED_SOMETHING_ELSE % {"node": pause})
    return None


def _reconcile(run: Run, live: list[Pause], asked: list[Pause]) -> list[Pause]:
    """Keep the pauses that the graph still asks, open its new ones, and withdraw the rest.

    Returns the pauses that are live afterwards.
    """
    drafts = {(draft.interrupt_id, draft.digest): draft for draft in asked}
    kept = []
    for pause in live:
        if draft := drafts.pop((pause.interrupt_id, pause.digest), None):
            kept.append(pause)
            if pause.held or pause.code != draft.code:
                Pause.objects.filter(pk=pause.pk).update(code=draft.code, held=False)
    # If a node is to be given an earlier answer again, it has not reached its later questions.
    # They are held until it does, and not withdrawn.
    answered = {each.node_task_id for each in kept if each.status == Pause.Status.ANSWERED}
    answered.discard(None)
    taken = {draft.interrupt_id for draft in asked}
    held = [p for p in live if p.node_task_id in answered and p.interrupt_id not in taken]
    if held:
        Pause.objects.filter(pk__in=[pause.pk for pause in held]).update(held=True)
    withdraw(pause for pause in live if pause not in kept + held)
    for draft in drafts.values():
        draft.pk, draft.run, draft.turn = None, run, run.turn
        writes.save(draft)
        signals.pause_opened.send(Pause, pause=draft)
    return [*kept, *held, *drafts.values()]
