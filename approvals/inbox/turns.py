"""Moves an item along its chain. It is the turn of the first stage that is not met."""

from collections.abc import Sequence

from approvals.inbox.events import record_event
from approvals.inbox.quorum import Standing, counts_for, standings
from approvals.models import Approval
from approvals.models.rules import Rule
from workflows.db import clock
from workflows.db.user_model import User


def move(approval: Approval, found: Sequence[Standing], *, more_time: bool = False) -> list[Rule]:
    """Returns the stages whose turn has just come. Nothing is saved.

    With `more_time`, a rule that is no longer met gets its whole time again. That is for an edit
    or a lapsed vote, which its people could not help. Taking one's own vote back gives no more.
    """
    now, begun = clock.now(), []
    unmet = [each.rule for each in found if each.missing and each.rule.stage]
    for standing in found:
        rule, was = standing.rule, standing.rule.turn
        if not standing.missing:
            rule.turn, rule.met_at = "over", rule.met_at or now
        elif any(each.policy == rule.policy and each.stage < rule.stage for each in unmet):
            rule.turn, rule.due_at, rule.remind_at, rule.met_at = "later", None, None, None
        else:
            rule.turn, rule.met_at = "now", None
        if more_time and was == "over" and rule.turn == "now":
            rule.start_clock()
        if rule.stage and rule.turn == "now" and was != "now":
            begun.append(rule)
            rule.opened_at = now
            if not rule.due_at or rule.due_at <= now:
                rule.start_clock()
    return begun


def catch_up(approval: Approval, actor: User | None = None, *, more_time: bool = False) -> None:
    """After its votes have changed: move the item, save it, and tell those whose turn it is."""
    begun = move(approval, standings(approval), more_time=more_time) if approval.is_pending else []
    if begun and not any(holds(approval, rule) for rule in approval.rules):
        approval.claimed_by = approval.claim_expires_at = None
    approval.save_routing()
    announce(approval, begun, actor)


def announce(approval: Approval, begun: Sequence[Rule], actor: User | None) -> None:
    if begun and approval.is_pending:
        record_event(approval, "passed_on", actor, stages=[rule.describe() for rule in begun])


def holds(approval: Approval, rule: Rule) -> bool:
    """Whether the person who has claimed the item can still vote for this rule."""
    holder = approval.holder
    return bool(holder and rule.takes_votes and counts_for(holder, rule, approval.run.requester_id))
