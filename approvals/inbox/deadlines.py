"""Reminders, escalations, default actions, lapsed claims and the end of the time to undo.

Each is marked as done in the transaction that does it, under the run's lock. So it fires once,
with any number of workers and after any downtime.
"""

import logging
from uuid import UUID

from approvals.inbox import trouble
from approvals.inbox.decide import decide, lock_item
from approvals.inbox.events import record_event
from approvals.inbox.undo import deliver
from approvals.models import Approval
from approvals.models.rules import Rule
from approvals.policies.default_answers import default_answer
from approvals.users.accounts import name_of
from workflows import periodic
from workflows.db import clock, commits
from workflows.db import threads as db_threads
from workflows.errors import Conflict, Refused

logger = logging.getLogger(__name__)


@periodic.every(seconds=1)
def fire_due() -> None:
    due = Approval.objects.filter(timer_at__lte=clock.now()).order_by("timer_at")
    for approval_id in list(due.values_list("pk", flat=True)[:1000]):
        try:
            _fire(approval_id)
        except db_threads.UNREACHABLE:
            raise
        except Exception:
            logger.exception("The deadline of item %s failed. The others go on.", approval_id)


@commits.commit("deliver")
def _fire(approval_id: UUID) -> None:
    approval, now = lock_item(None, approval_id), clock.now()
    if not approval.is_pending:
        if approval.undo_until and approval.undo_until <= now:
            deliver(approval)
        return
    if approval.claim_expires_at and approval.claim_expires_at <= now:
        holder = approval.claimed_by and name_of(approval.claimed_by)
        approval.claimed_by = approval.claim_expires_at = None
        record_event(approval, "lapsed", holder=holder)
    for rule in approval.rules:
        if rule.turn == "now" and rule.due_at and rule.due_at <= now and not rule.due_handled:
            rule.due_handled = True
            approval.save_routing()
            if _act_on_deadline(approval, rule):
                return
    waiting = [rule for rule in approval.rules if rule.turn == "now"]
    if reminders := [rule for rule in waiting if rule.remind_at and rule.remind_at <= now]:
        for rule in reminders:
            rule.remind_at = None
        record_event(approval, "reminded", due_at=approval.due_at)
    approval.save_routing()


def _act_on_deadline(approval: Approval, rule: Rule) -> bool:
    """Whether this settled the item."""
    if rule.escalate_to:
        rule.groups |= rule.escalate_to
        approval.claimed_by = approval.claim_expires_at = None
        approval.save_routing()
        names, ids = list(rule.escalate_to.values()), list(rule.escalate_to)
        record_event(approval, "escalated", policy=rule.policy, to=names, group_ids=ids)
        trouble.check(approval)
        return False
    why = ""
    if rule.default_action:
        try:
            _take_default(approval, rule.default_action["action"], rule.default_action.get("value"))
        except Refused as error:
            why, approval.trouble = str(error), Approval.Trouble.DEFAULT_FAILED
        else:
            return True
    record_event(approval, "overdue", policy=rule.policy, default_action_failed=why or None)
    return False


def _take_default(approval: Approval, name: str, value: object) -> None:
    action, value, comment = default_answer(approval.question, name, value)
    one_person = len(approval.rules) == 1 and approval.rules[0].needed == 1
    if not action.is_refusal and (approval.proposal or not one_person):
        raise Conflict("Where several people must agree, a deadline can only reject.")
    decide(approval.pk, None, action.name, value, comment=comment, version=approval.version)
