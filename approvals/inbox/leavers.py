"""Marks the votes of people who have gone, or who have lost the right to give them."""

from approvals.inbox.events import record_event
from approvals.inbox.quorum import live_votes, places_for
from approvals.models import Approval, Decision


def lapsed_votes(approval: Approval) -> list[Decision]:
    rules, requester_id = approval.rules, approval.run.requester_id
    return [each for each in live_votes(approval) if not places_for(each, rules, requester_id)]


def mark_lapsed(approval: Approval) -> bool:
    """Such a vote never counts again, but its voter may give another. Hold the run's lock."""
    for vote in (lapsed := lapsed_votes(approval)):
        people = [vote.user, *([vote.acted_for] if vote.for_name else [])]
        if None in people:
            vote.idle = Decision.Idle.DELETED
        else:
            is_gone = not all(each and each.is_active for each in people)
            vote.idle = Decision.Idle.INACTIVE if is_gone else Decision.Idle.LEFT
        vote.save(update_fields=["idle"])
        record_event(approval, "vote_lapsed", account=vote.by, reason=str(vote.idle))
    return bool(lapsed)
