"""The regions of one item. Their argument is its id, and may go on with `?` and a query."""

import contextlib
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.translation import gettext as _

from approvals.display.transcripts import text_of
from approvals.inbox import capacity, proposals, quorum
from approvals.inbox.decide import is_routed, may_decide, why_closed
from approvals.inbox.discussion import is_requester, readable_comments
from approvals.inbox.filters import Listing
from approvals.inbox.hidden_results import is_secret
from approvals.inbox.people import still_needed
from approvals.inbox.shared_reads import shared
from approvals.live.regions.runs import progress_of, shown_run
from approvals.live.registry import Content, as_id, region
from approvals.models import Approval, Decision
from approvals.users import accounts
from approvals.users.roles import Roles, roles_of
from workflows.db.compiled import compiled
from workflows.db.user_model import User
from workflows.errors import NotFound, Refused
from workflows.langgraph_internals import MODEL_HOOKS
from workflows.models import Step
from workflows.pubsub import run_topic

MOST_COMMENTS = 100
STEPS_IN_A_LINE = 4


@region("item-status")
def item_status(user: User, argument: str) -> Content:
    return _content(_find(user, argument))


@region("item-facts")
def item_facts(user: User, argument: str) -> Content:
    return _content(_find(user, argument))


@region("claim")
def claim(user: User, argument: str) -> Content:
    approval = _find(user, argument)
    return _content(
        approval,
        viewer=user,
        may_decide=approval.is_pending and may_decide(user, approval),
        is_admin=roles_of(user).is_admin,
        snooze=roles_of(user).snoozer_id and approval.snoozes.filter(user=user).first(),
    )


@region("item")
def item(user: User, argument: str) -> Content:
    """Who has given which answer, and once the item is settled, what became of its run."""
    approval = _find(user, argument)
    context = _progress(user, approval, argument) | {
        "may_decide": may_decide(user, approval),
        "is_routed": approval.has_seats and is_routed(user, approval),
        "is_asked": approval.info_wanted_by and is_requester(user, approval),
        "is_admin": roles_of(user).is_admin,
        "secret": is_secret(user, approval),
        "cleared": [decision for decision in approval.decisions.all() if decision.void],
    }
    if (latest := next(reversed(list(approval.decisions.all())), None)) and latest.undone_at:
        context["undone"] = latest
    if proposals.departs(approval):
        context["proposal"] = proposals.describe(user, approval)
    return _content(approval, **context)


@region("outcome")
def outcome(user: User, argument: str) -> Content:
    """The item that was answered last, in two lines above the next one."""
    approval = _find(user, argument)
    context = _progress(user, approval, argument)
    steps = [step for step in context.get("steps", []) if not _is_routine(step)]
    if context.get("reply"):
        context["result"] = context["result"] or text_of(context["reply"][0])
    return _content(approval, **context, last_steps=steps[-STEPS_IN_A_LINE:])


@region("standing")
def standing(user: User, argument: str) -> Content:
    """Warns a person whose page is out of date. The argument's `seen` is that page's `stamp`."""
    approval = _find(user, argument)
    if not approval.is_pending or not may_decide(user, approval):
        return _content(approval)
    departs = proposals.departs(approval)
    return _content(
        approval,
        may_decide=True,
        changed=QueryDict(argument.partition("?")[2]).get("seen") != proposals.stamp(approval),
        rival=approval.holder if approval.holder != user else None,
        own_vote=_own_vote(user, approval),
        own_run="" if capacity.may_agree(user, approval) else capacity.why_not(user, approval),
        stands_in=_stands_in(user, approval),
        by_deputy=next(
            (v.by for v in approval.backers if v.acted_for_id == user.pk and not v.idle), ""
        ),
        departs=departs,
        offers_agree=departs and not proposals.approve_backs_it(approval.question),
    )


@region("comments")
def comments(user: User, argument: str) -> Content:
    approval = _find(user, argument)
    latest = list(readable_comments(user, approval).order_by("-id")[: MOST_COMMENTS + 1])
    shown = latest[:MOST_COMMENTS][::-1]
    return _content(approval, comments=shown, has_earlier=len(latest) > MOST_COMMENTS)


def _is_routine(step: Step) -> bool:
    """Whether it is one of the many steps that middleware takes around each call of the model."""
    return step.status == Step.Status.DONE and step.node.endswith(MODEL_HOOKS)


def _own_vote(user: User, approval: Approval) -> Decision | None:
    own = (
        each for each in reversed(approval.backers) if user.pk in (each.user_id, each.acted_for_id)
    )
    return next((each for each in own if each.idle in ("", Decision.Idle.EARLY)), None)


def _stands_in(user: User, approval: Approval) -> str:
    """The name of the person for whom their agreement would count."""
    with contextlib.suppress(Refused):
        if roles_of(user).is_deputy and (
            lent := capacity.choose(user, approval, quorum.live_votes(approval))
        ):
            return accounts.name_of(lent.person)
    return ""


def _progress(user: User, approval: Approval, argument: str) -> dict[str, Any]:
    context: dict[str, Any] = {
        "listing": Listing.read(argument.partition("?")[2]),
        "own_vote": _own_vote(user, approval),
    }
    if approval.is_pending:
        standings = quorum.standings(approval)
        context |= {"standings": standings, **quorum.tally(standings)}
        # Where any one reviewer will do, there is nothing to explain.
        if context["needed"] > 1 or any(rule.policy for rule in approval.rules):
            wanted = accounts.names_of(still_needed(approval))
            context |= {"governed": True, "wanted": wanted[:9]}
        return context
    asks = Approval.objects.visible_to(user).inbox().filter(run=approval.run_id)
    context |= progress_of(user, shown_run(user, approval.run_id))
    following = asks.only("title", "translations").first()
    return context | {"why_closed": why_closed(approval), "following": following}


def _content(approval: Approval, **context: Any) -> Content:
    topics = [run_topic(approval.run_id)]
    return Content({"approval": approval, **context}, topics, rest_seconds=0.1)


def _find(user: User, argument: str) -> Approval:
    roles, key = roles_of(user), as_id(argument.partition("?")[0])
    if found := shared(("item", roles, key), lambda: _item(roles, approval_id=key)):
        return found[0]
    raise NotFound(_("There is no such item, or you may not see it."))


@compiled
def _item(roles: Roles, *, approval_id: UUID) -> QuerySet[Approval]:
    """Unlike `get_approval`, this leaves the payload and the run's state in the database."""
    items = Approval.objects.visible_to(roles).select_related("claimed_by", "run")
    items = items.defer("search", "run__state", "run__input", "run__next_input")
    return items.prefetch_related("decisions").filter(pk=approval_id).order_by()
