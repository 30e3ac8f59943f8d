"""Marks the votes of people who have gone, or who have lost the right to give them.

A vote that the audit trail does not back stops counting in the same way.
"""

import logging

from approvals.audit.votes import unbacked
from approvals.inbox.events import record_event
from approvals.inbox.quorum import live_votes, places_for
from approvals.models import Approval, Decision

logger = logging.getLogger(__name__)


def lapsed_votes(approval: Approval) -> list[Decision]:
    rules, requester_id = approval.rules, approval.run.requester_id
    return [each for each in live_votes(approval) if not places_for(each, rules, requester_id)]


def mark_lapsed(approval: Approval) -> bool:
    """Such a vote never counts again, but its voter may give another. Hold the run's lock."""
    had_unbacked = mark_unbacked(approval)
    for vote in (lapsed := lapsed_votes(approval)):
        people = [vote.user, *([vote.acted_for] if vote.for_name else [])]
        if None in people:
            vote.idle = Decision.Idle.DELETED
        else:
            is_gone = not all(each and each.is_active for each in people)
            vote.idle = Decision.Idle.INACTIVE if is_gone else Decision.Idle.LEFT
        _record(approval, vote)
    return had_unbacked or bool(lapsed)


def mark_unbacked(approval: Approval) -> bool:
    for vote in (found := unbacked(approval)):
        logger.error("run=%s has a vote that the audit trail does not back", approval.run_id)
        vote.idle = Decision.Idle.UNBACKED
        _record(approval, vote)
    return bool(found)


def _record(approval: Approval, vote: Decision) -> None:
    vote.save(update_fields=["idle"])
    record_event(approval, "vote_lapsed", account=vote.by, reason=str(vote.idle), vote=vote.pk)
