"""Taking an answer back, and delivering one that nobody took back.

Both happen under the run's lock, and both clear `Approval.undo_until`. So exactly one of them wins.
"""

from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from approvals import conf
from approvals.audit import votes as trail_votes
from approvals.inbox import leavers, quorum, trouble, turns
from approvals.inbox.before_decision import Before
from approvals.inbox.decide import lock_item, why_closed
from approvals.inbox.events import record_event
from approvals.models import Approval, Decision
from approvals.policies import matching
from approvals.sources import local
from approvals.users import accounts
from workflows.db import clock, commits
from workflows.db.user_model import User
from workflows.errors import Conflict, Forbidden
from workflows.models import Run


@commits.commit("undo")
def undo(user: User, approval_id: UUID, decision_id: int | None = None) -> Approval:
    """Withdraw their vote, or their deputy's, while the item is pending or its delivery waits.

    With `decision_id`, only that vote: a request that comes twice must not take back another.
    """
    approval = lock_item(user, approval_id)
    leavers.mark_unbacked(approval)
    votes = approval.backers
    vote = _own_vote(user, approval, votes, decision_id)
    was_closed = not approval.is_pending
    if was_closed and not approval.seconds_to_undo:
        raise Conflict(_("It is too late to undo this. The time for that has passed."))
    # 0.1.0 kept no `before` with its votes, so for those there is nothing to put back.
    before = Before.load(vote.before) if vote.before else Before.of(approval)
    closed_it = was_closed and vote == votes[-1]
    # The proposal that other people's open forms show. A vote that closed the item without a new
    # version never reached them, so theirs still show the one from before it.
    shown = before.proposal if closed_it and vote.version == before.version else approval.proposal

    is_slip = closed_it or (vote.undo_until is not None and clock.now() < vote.undo_until)
    vote.void, vote.undone_at = True, clock.now()
    vote.save(update_fields=["void", "undone_at"])
    others = [each for each in votes if each != vote]
    cleared, restored = [], []
    if vote == votes[0] and not _would_give_the_same(vote, others):
        cleared = others
        restored = _drop_proposal(approval, before, restore=is_slip and not others)
    claimer = accounts.everyone().filter(pk=before.claimed_by)
    if is_slip and not approval.holder and (found := claimer.first()):
        approval.claimed_by, approval.assigned_by = found, before.assigned_by
        approval.claim_expires_at = before.claim_expires_at
    if _meaning(approval.proposal) != _meaning(shown):
        approval.version += 1
    if closed_it or (was_closed and any(each.missing for each in quorum.standings(approval))):
        approval.status, approval.closed_at = Approval.Status.PENDING, None
        approval.undo_until = None
        local.take_back(approval)
    turns.catch_up(approval, user)
    about: dict[str, Any] = {
        "cleared": [each.by for each in cleared],
        "restored": [each.by for each in restored],
    }
    about |= {} if vote.user_id == user.pk else {"deputy": vote.by}
    stands = [each.pk for each in approval.backers]
    about |= {"vote": vote.pk, "standing": trail_votes.standing(stands, approval.proposal)}
    record_event(approval, "undone", user, action=vote.action, version=approval.version, **about)
    if approval.is_pending and approval.trouble:
        trouble.check(approval)
    return approval


@commits.commit("deliver")
def send_now(user: User, approval_id: UUID, decision_id: int | None = None) -> Approval:
    """End the wait for a decision of one's own. Asking again changes nothing."""
    approval = lock_item(user, approval_id)
    vote = _own_vote(user, approval, approval.backers, decision_id)
    if approval.is_pending:
        raise Conflict(_("Nothing can be sent yet. Someone else must agree too."))
    if approval.undo_until:
        if vote != approval.outcome:
            raise Forbidden(_("Only the person who answered last can end the wait."))
        deliver(approval, user)
    return approval


def deliver(approval: Approval, actor: User | None = None) -> None:
    """Give a delayed decision to its run and to the outbox. Hold the run's lock."""
    approval.undo_until = None
    approval.save_routing()
    record_event(approval, "delivered", actor)
    local.release(approval)


@transaction.atomic
def restart_wait(approval_ids: Collection[UUID], seconds: float) -> None:
    """Give those of these items that can still be undone `seconds` more, counted from now."""
    waiting = Approval.objects.filter(pk__in=approval_ids, undo_until__gt=clock.now())
    # In one order, so that two of these cannot deadlock.
    their_runs = Run.objects.filter(pk__in=waiting.values("run")).order_by("pk")
    locked = list(their_runs.select_for_update(no_key=True).values_list("pk", flat=True))
    until = clock.now() + timedelta(seconds=seconds)
    waiting.filter(run__in=locked).update(undo_until=until, timer_at=until)


def latest_undoable(user: User) -> list[Approval]:
    """The item that this person answered last, of those whose delivery still waits.

    After a bulk action it is all of its items, as they share one end of the wait.
    """
    now = clock.now()
    longest = timedelta(seconds=conf.UNDO_SECONDS.value)
    # `timer_at` is the same time as `undo_until`, and has an index.
    waiting = Approval.objects.routed_to(user).filter(
        timer_at__range=(now, now + longest), undo_until__isnull=False
    )
    found = waiting.only("undo_until", "title", "translations").order_by().in_bulk()
    # Not by the person, or SQLite would start from every decision that they have ever made.
    votes = Decision.objects.filter(approval__in=list(found), void=False).order_by("-pk")
    items = [found[key] for key, by in votes.values_list("approval", "user") if by == user.pk]
    return [each for each in items if each.undo_until == items[0].undo_until]


def _own_vote(
    user: User, approval: Approval, votes: list[Decision], decision_id: int | None
) -> Decision:
    for vote in reversed(votes):
        if user.pk in (vote.user_id, vote.acted_for_id) and decision_id in (None, vote.pk):
            return vote
    if votes and not approval.decisions.filter(user=user).exists():
        raise Forbidden(_("Only the person who gave an answer can take it back or send it."))
    if approval.is_pending:
        raise Conflict(_("You have no answer on this item. It is waiting for one."))
    raise Conflict(why_closed(approval))


def _would_give_the_same(first: Decision, others: list[Decision]) -> bool:
    """Whether the answer stands without its first voter. An edit goes with its author."""
    return bool(others) and first.value is None and others[0].action == first.action


def _drop_proposal(approval: Approval, before: Before, *, restore: bool) -> list[Decision]:
    """Go back to the question as it was asked, or with `restore` to the proposal before this one.

    Returns the votes that count again. After the time to undo they stay void, as their voters
    have had no way to withdraw them since.
    """
    approval.decisions.filter(void=False).update(void=True)
    restored = approval.decisions.filter(pk__in=before.cleared if restore else [])
    approval.proposal = before.proposal if restored.update(void=False) else None
    approval.error, approval.priority = before.error, before.priority
    if len(approval.rules) > before.rule_count:
        del approval.rules[before.rule_count :]
        # The person who claimed it may have had access only because of the edit.
        approval.claimed_by = approval.claim_expires_at = None
    question = approval.question
    if answer := quorum.proposal_of(approval):
        question = matching.as_answered(approval, answer.action, answer.value)[1]
    approval.show_amount(question)
    return list(restored)


def _meaning(proposal: dict[str, Any] | None) -> dict[str, Any] | None:
    """The edit or other answer that a further vote would agree to. None for a plain approval."""
    return None if proposal == {"action": "approve"} else proposal
