"""Approves or rejects several items, or undoes that, each in a transaction of its own."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import MAX_PREC, Decimal, localcontext
from typing import Literal
from uuid import UUID

from django.utils.translation import gettext as _

from approvals.inbox import capacity, quorum, undo
from approvals.inbox.decide import decide, get_approval, may_decide, require_unclaimed, why_closed
from approvals.models import Approval, Decision
from approvals.questions import NOTHING, Action, kind_of
from workflows.db.user_model import User
from workflows.errors import Conflict, Forbidden, Invalid, Refused

MOST_ITEMS = 200
# While a bulk action is under way, its first items' delivery is put off by this much, so that the
# whole action can still be undone when it ends.
WORKING_SECONDS = 60
BulkAction = Literal["approve", "reject"]


@dataclass(frozen=True)
class Report:
    approval_id: UUID
    # None for an item that this person may not see.
    approval: Approval | None
    # Empty if the answer was taken. The item may then still be waiting for others to agree.
    error: str = ""


def totals(approvals: Iterable[Approval]) -> dict[str, Decimal]:
    """The sum of the items' amounts by currency, which is "" where a question names none."""
    sums: dict[str, Decimal] = defaultdict(Decimal)
    with localcontext(prec=MAX_PREC):
        for approval in approvals:
            for currency, amount in approval.question.amounts():
                sums[currency] += amount
    return dict(sorted(sums.items()))


def foresee(user: User, shown: Mapping[UUID, int], action: BulkAction) -> list[Report]:
    """What would be skipped as things stand. `decide` checks each item again."""
    reports = []
    for key, version in shown.items():
        approval, error = None, ""
        try:
            approval = get_approval(user, key)
            _require_ready(user, approval, version, action)
        except Refused as refusal:
            error = str(refusal)
        reports.append(Report(key, approval, error))
    return reports


def needs_reason(foreseen: list[Report], action: BulkAction) -> bool:
    actions = (_own_action(e.approval, action) for e in foreseen if e.approval and not e.error)
    return any(each and each.schema is not None and each.required for each in actions)


def decide_all(
    user: User,
    shown: Mapping[UUID, int],
    action: BulkAction,
    reason: str = "",
    undo_seconds: float = 0,
) -> list[Report]:
    """`shown` has the version of each item as the person saw it. No other item is touched.

    The time to undo starts for all of them when the last is decided.
    """
    if action not in ("approve", "reject") or len(shown) > MOST_ITEMS:
        raise Invalid(_("Approve or reject at most %(most)d items at once.") % {"most": MOST_ITEMS})
    wait = undo_seconds and undo_seconds + WORKING_SECONDS
    reports = [_decide_one(user, *each, action, reason, wait) for each in shown.items()]
    if undo_seconds:
        undo.restart_wait([each.approval_id for each in reports if not each.error], undo_seconds)
    return reports


def undo_all(user: User, votes: Mapping[UUID, int]) -> list[Report]:
    """Undo each of these decisions. `votes` has the id of this person's decision on each item."""
    theirs = Decision.objects.filter(pk__in=votes.values(), user=user, void=False)
    undo.restart_wait(list(theirs.values_list("approval", flat=True)), WORKING_SECONDS)
    return [_report(user, *each, undo.undo) for each in votes.items()]


def send_all(user: User, votes: Mapping[UUID, int]) -> list[Report]:
    return [_report(user, *each, undo.send_now) for each in votes.items()]


def _report(
    user: User, key: UUID, decision_id: int, act: Callable[[User, UUID, int], Approval]
) -> Report:
    approval = None
    try:
        approval = get_approval(user, key)
        return Report(key, act(user, key, decision_id))
    except Refused as error:
        return Report(key, approval, str(error))


def _decide_one(
    user: User, key: UUID, version: int, action: BulkAction, reason: str, undo_seconds: float
) -> Report:
    approval = None
    try:
        approval = get_approval(user, key)
        own = _own_action(approval, action)
        if (skipped := _why_skipped(approval, action)) or not own:
            raise Conflict(skipped)
        takes_text = reason and own.schema is not None
        value, comment = (reason, "") if takes_text else (NOTHING, reason)
        decided = decide(
            key,
            user,
            own.name,
            value,
            comment=comment,
            version=version,
            route=Decision.Route.WEB,
            undo_seconds=undo_seconds,
            form_mark=approval.form_mark,
        )
        return Report(key, decided)
    except Refused as error:
        return Report(key, approval, str(error))


def _require_ready(user: User, approval: Approval, version: int, action: BulkAction) -> None:
    if not may_decide(user, approval):
        raise Forbidden(_("You may read this item, but not decide it."))
    if why := _why_skipped(approval, action):
        raise Conflict(why)
    if version != approval.version:
        raise Conflict(_("This item has changed since you selected it."))
    require_unclaimed(user, approval)
    if action == "approve":
        capacity.choose(user, approval, quorum.live_votes(approval))


def _why_skipped(approval: Approval, action: BulkAction) -> str:
    """Why a bulk action leaves this item out. Empty if it does not."""
    if not approval.is_pending:
        return why_closed(approval)
    if not (own := _own_action(approval, action)):
        return _("This question must be answered by itself.")
    proposal = quorum.proposal_of(approval)
    if action == "approve" and proposal and not _is_plain(proposal, own):
        return _("Someone has proposed another answer. Open the item to see it.")
    return ""


def _own_action(approval: Approval, action: BulkAction) -> Action | None:
    """The item's way to approve or reject. A graph's own options may mean anything."""
    kind, actions = kind_of(approval.kind), approval.question.actions
    if kind.is_form:
        toned = [each for each in actions if each.tone == action]
        return toned[0] if len(toned) == 1 else None
    is_known = not (kind.is_unrecognised or kind.actions_are_options)
    return next((each for each in actions if each.name == action and is_known), None)


def _is_plain(proposal: quorum.Answer, approving: Action) -> bool:
    return proposal.action == approving.name and proposal.value in (NOTHING, None)
