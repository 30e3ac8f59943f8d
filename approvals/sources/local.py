"""Runs that this desk's own workers take. Call `lock` first, in the same transaction."""

from typing import Any
from uuid import UUID

from approvals.models import Approval, Decision
from approvals.questions import Effect
from workflows.models import Run
from workflows.runs import control


def lock(run_id: UUID) -> Run:
    """Lock the run, and with it its items. Workers lock it first too, so none can deadlock."""
    return Run.objects.lock(run_id)


def deliver(approval: Approval, decision: Decision, resume: Any) -> None:
    """Give the run its answer. One that can still be undone is only stored, until `release`."""
    delayed = approval.undo_until is not None
    if resume is not Effect.CANCEL_RUN:
        control.answer(approval.run, approval.pause, resume, delayed=delayed)
    elif delayed:
        control.delay(approval.run, approval.pause)
    else:
        cancel(decision)


def release(approval: Approval) -> None:
    """Let the run have the answer that `deliver` stored."""
    if approval.pause.answer is None:
        cancel(approval.backers[-1])
    else:
        control.end_delay(approval.run, approval.pause)


def take_back(approval: Approval) -> None:
    """Drop the answer that `deliver` stored."""
    control.drop_delayed(approval.run, approval.pause)


def cancel(decision: Decision) -> None:
    """Carry out the rejection of a pause that takes no answer, such as a breakpoint."""
    reason = decision.value if type(decision.value) is str else decision.comment
    control.cancel_run(decision.approval.run_id, reason=reason, actor=decision.user)
