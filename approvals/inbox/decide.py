"""The one door for decisions. Forms, the API, bulk actions and deadlines all come through it."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals.audit import questions
from approvals.audit import votes as trail_votes
from approvals.audit.matching import answer_digest
from approvals.inbox import capacity, leavers, quorum, trouble, turns
from approvals.inbox.before_decision import Before
from approvals.inbox.events import record_event
from approvals.inbox.quorum import Answer
from approvals.models import Approval, Decision
from approvals.models.rules import Rule
from approvals.models.translated import translated
from approvals.policies import matching, reasons
from approvals.questions import NOTHING, Action, Question
from approvals.questions.verdicts import as_one_action, verdicts_of
from approvals.sources import local
from approvals.users.accounts import name_of
from approvals.users.roles import Roles, Visitor, roles_of
from workflows.db import clock, commits
from workflows.db.compiled import compiled
from workflows.db.user_model import User
from workflows.errors import Conflict, Forbidden, Invalid, NotFound, Problem
from workflows.lib.values import column_text

MAX_COMMENT_LENGTH = 10_000
SYSTEM = Roles(is_admin=True)


def get_approval(user: Visitor, approval_id: UUID) -> Approval:
    if found := _item(roles_of(user), approval_id=approval_id):
        return found[0]
    raise NotFound(_("There is no such item, or you may not see it."))


def may_decide(user: Visitor, approval: Approval) -> bool:
    """For an item in a chain, only at their own stage."""
    return bool(_has_turn(roles_of(user), approval_id=approval.pk))


def is_routed(user: Visitor, approval: Approval) -> bool:
    """Whether it has come to them, even if it has since moved on."""
    return bool(_routed(roles_of(user), approval_id=approval.pk))


@compiled
def _item(roles: Roles, *, approval_id: UUID) -> QuerySet[Approval]:
    items = Approval.objects.visible_to(roles).select_related("pause")
    return items.filter(pk=approval_id).order_by()


@compiled
def _run_id(roles: Roles, *, approval_id: UUID) -> QuerySet[Approval, UUID]:
    items = Approval.objects.visible_to(roles).filter(pk=approval_id)
    return items.order_by().values_list("run_id", flat=True)


@compiled
def _routed(roles: Roles, *, approval_id: UUID) -> QuerySet[Approval, int]:
    items = Approval.objects.routed_to(roles).filter(pk=approval_id)
    return items.order_by().values_list("version", flat=True)


@compiled
def _has_turn(roles: Roles, *, approval_id: UUID) -> QuerySet[Approval, int]:
    items = Approval.objects.decidable_by(roles).filter(pk=approval_id)
    return items.order_by().values_list("version", flat=True)


@commits.commit("decide")
def decide(
    approval_id: UUID,
    user: User | None,
    action: str,
    value: Any = NOTHING,
    *,
    comment: str = "",
    version: int = 1,
    route: Decision.Route = Decision.Route.API,
    undo_seconds: float = 0,
    form_mark: str | None = None,
) -> Approval:
    """Check, record and queue in one transaction. The item stays pending until its rules are met.

    With no `user` the decision is a deadline's, and settles the item by itself.
    With `undo_seconds` it is recorded now, but its run and the outbox get it only after that time.
    A page gives the `form_mark` of the buttons that it showed.
    """
    approval = lock_pending(user, approval_id)
    if version != approval.version or form_mark not in (None, approval.form_mark):
        raise Conflict(_("This item has changed since you opened it. Look at it again."))
    if user:
        require_unclaimed(user, approval)
    require_comment(comment)
    if not questions.is_as_recorded(approval):
        raise Conflict(
            _(
                "This item is not as the audit trail recorded it, so it cannot be decided. "
                "An admin can see why in its run's History, and cancel the run."
            )
        )
    if approval.proposal and leavers.mark_lapsed(approval):
        turns.catch_up(approval, more_time=True)
        _require_turn(user, approval)
    given, question = Answer(action, value), approval.question
    name = name_of(user) if user else None
    answer = quorum.meant(approval, given)
    resume = question.resume_value(answer.action, answer.value, by=name, comment=comment)

    before, begun = Before.of(approval), list[Rule]()
    decision = _draft(approval, user, given, answer, comment, route)
    if user is None or quorum.refuses(question, answer):
        _refuse(approval, user, decision, before)
        settled = True
    else:
        settled, begun = _join_or_propose(approval, user, answer, decision, before)
    until = clock.now() + timedelta(seconds=undo_seconds) if undo_seconds else None
    decision.version = approval.version
    if until or not settled:
        decision.undo_until, decision.before = until, before.dump()
    if decision.tone == "reject":
        decision.reason = reasons.given_in(approval.workflow, answer.value, comment)
    decision.save()
    rules = [rule.describe() for rule in approval.rules]
    about = {"comment": comment, "version": approval.version, "rules": rules}
    others = [] if before.cleared or not approval.proposal else approval.backers
    stands = {each.pk for each in [*others, decision]}
    about |= {
        "vote": trail_votes.about(decision),
        "standing": trail_votes.standing(sorted(stands), answer.stored()),
    }
    record_event(approval, "voted", user, **given.stored(), **about, **_authority(decision))

    approval.proposal, approval.error = answer.stored(), ""
    approval.show_amount(matching.as_answered(approval, answer.action, answer.value)[1])
    approval.claimed_by = approval.claim_expires_at = None
    if settled:
        approval.status, approval.closed_at = Approval.Status.DECIDED, clock.now()
        approval.undo_until = until
    approval.save_routing()
    if not settled:
        turns.announce(approval, begun, user)
        trouble.check(approval)
        return approval
    delay = {"delayed": True} if until else {}
    record_event(
        approval,
        "decided",
        user,
        **answer.stored(),
        sent=resume,
        answer=answer_digest(resume),
        **delay,
    )
    local.deliver(approval, decision, resume)
    return approval


def lock_pending(user: User | None, approval_id: UUID) -> Approval:
    """The item, if it is this person's to decide now. It stays so until the transaction ends."""
    if not (approval := lock_item(user, approval_id)).is_pending:
        raise Conflict(why_closed(approval))
    _require_turn(user, approval)
    return approval


def _require_turn(user: User | None, approval: Approval) -> None:
    if user and approval.has_seats and not may_decide(user, approval):
        raise Forbidden(_("This item is now at another stage than yours."))


def lock_item(user: User | None, approval_id: UUID) -> Approval:
    """The item, whatever its status, if it is routed to this person."""
    if not (found := _run_id(roles_of(user) if user else SYSTEM, approval_id=approval_id)):
        raise NotFound(_("There is no such item, or you may not see it."))
    run = local.lock(found[0])
    [approval] = _item(SYSTEM, approval_id=approval_id)
    approval.run = run
    if user and not is_routed(user, approval):
        raise Forbidden(_("You may read this item, but not decide it."))
    return approval


def require_unclaimed(user: User, approval: Approval) -> None:
    if (holder := approval.holder) and holder != user:
        words = {"name": name_of(holder), "by": approval.assigned_by}
        if approval.assigned_by:
            raise Conflict(_("%(by)s assigned this item to %(name)s. Take it over first.") % words)
        raise Conflict(_("%(name)s has claimed this item. Take it over first.") % words)


def require_comment(comment: str) -> None:
    if column_text(comment, MAX_COMMENT_LENGTH) != comment:
        message = _("A comment is at most %(most)d characters of text.")
        raise Invalid([Problem(("comment",), message % {"most": MAX_COMMENT_LENGTH})])


def why_closed(approval: Approval) -> str:
    """What to tell someone who comes too late."""
    if approval.status == Approval.Status.SUPERSEDED:
        return _("The run no longer asks this question in this form. Look for a newer item.")
    if decision := approval.outcome:
        action = translated(decision.translations, "label") or decision.action
        words = {"name": decision.by or _("the system"), "action": action}
        return _("Already decided by %(name)s: %(action)s.") % words
    return _("The run was cancelled, so this item was withdrawn.")


def _clear_votes(approval: Approval, before: Before) -> None:
    if approval.proposal:
        votes = approval.decisions.filter(void=False)
        before.cleared = list(votes.values_list("pk", flat=True))
        votes.update(void=True)


def _refuse(approval: Approval, user: User | None, decision: Decision, before: Before) -> None:
    _clear_votes(approval, before)
    if user:
        capacity.sign(
            decision, user, approval, next(iter(capacity.capacities(user, approval)), None)
        )


def _join_or_propose(
    approval: Approval, user: User, answer: Answer, decision: Decision, before: Before
) -> tuple[bool, list[Rule]]:
    """Make `answer` the proposal. Returns whether all rules are met, and the stages begun."""
    question, proposal = approval.question, quorum.proposal_of(approval)
    joins = proposal is not None and quorum.alike(question, proposal, answer)
    votes, begun = quorum.live_votes(approval) if joins else [], []
    delegation = capacity.choose(user, approval, votes)
    if not joins:
        _clear_votes(approval, before)
        subjects = matching.subjects_after(approval, answer.action, answer.value)
        matching.freeze(approval, matching.matches(approval.workflow, approval.node, subjects))
        # With the votes gone, every chain is back at its start.
        begun = turns.move(approval, quorum.standings(approval, []), more_time=True)
    capacity.sign(decision, user, approval, delegation)
    decision.idle = "" if decision.counted else Decision.Idle.EARLY
    found = quorum.standings(approval, [*votes, decision])
    if moved := [each for each in capacity.note_counts(found, [*votes, decision]) if each.pk]:
        Decision.objects.bulk_update(moved, ["counted"])
    begun = [rule for rule in [*begun, *turns.move(approval, found)] if rule.turn == "now"]
    settled = not any(each.missing for each in found)
    # From now on "Approve" agrees to this answer. A new version makes the forms that are already
    # open, which show something else, out of date.
    offers_approve = any(action.name == "approve" for action in question.actions)
    departs = offers_approve and not quorum.alike(question, Answer("approve"), answer)
    if not joins and (proposal or (departs and not settled)):
        approval.version += 1
    return settled, begun


def _authority(vote: Decision) -> dict[str, Any]:
    """For the audit trail."""
    lent = {"for": vote.for_name, "delegation": vote.delegation} if vote.for_name else {}
    return {"counted": vote.counted or [], **lent} | (
        {"reason": vote.reason} if vote.reason else {}
    )


def _draft(
    approval: Approval,
    user: User | None,
    given: Answer,
    answer: Answer,
    comment: str,
    route: Decision.Route,
) -> Decision:
    agrees = given.action != answer.action
    decision = Decision(
        approval=approval,
        user=user,
        by=name_of(user) if user else "",
        route=route if user else Decision.Route.SYSTEM,
        action=column_text(given.action),
        tone="approve" if agrees else _chosen(approval.question, answer).tone,
        value=None if given.value is NOTHING else given.value,
        comment=comment,
    )

    def label() -> dict[str, str]:
        text = _("Agree") if agrees else _chosen(approval.read_question(), answer).label
        return {"label": column_text(text, 200)}

    decision.translate(label)
    return decision


def _chosen(question: Question, answer: Answer) -> Action:
    verdicts = verdicts_of(question, answer.action, answer.value)
    return as_one_action(verdicts) if verdicts else question.action(answer.action)
