"""Reading approvals, and deciding them."""

from typing import NotRequired, cast
from uuid import UUID

from ninja import Query, Router
from typing_extensions import TypedDict

from approvals.api import runs
from approvals.api.approval_objects import ApprovalOut, describe, describe_all, listed, with_details
from approvals.api.long_poll import answer_at_rest, require_room
from approvals.api.requests import NO_FIELDS, ApprovalQuery, Fields, NewDecision, Request, Waiting
from approvals.config.blocking import reject_and_block
from approvals.inbox import undo as undoing
from approvals.inbox.decide import decide as decide_item
from approvals.inbox.decide import get_approval as get_item
from approvals.models import Approval, Decision
from approvals.questions import NOTHING
from approvals.runs import actions as run_actions
from approvals.search.queries import find_items
from approvals.users.roles import roles_of
from workflows.models import Run

router = Router(tags=["approvals"])


class WithRun(ApprovalOut):
    # Only with `wait`. Null if a decision was made, and its run could then not be read.
    run_after: NotRequired[runs.RunOut | None]


class ApprovalList(TypedDict):
    items: list[ApprovalOut]
    count: int


@router.get("/approvals", response=ApprovalList)
def list_approvals(request: Request, query: Query[ApprovalQuery]) -> ApprovalList:
    """Oldest first."""
    roles, filters = roles_of(request.auth), query.filters()
    if query.q:
        return _search(request, query)
    page = listed(roles, query.offset, query.limit, **filters)
    count = len(page)
    if query.offset or count == query.limit:
        count = Approval.objects.listed_for(roles).filter(**filters).count()
    return ApprovalList(items=describe_all(request.auth, page), count=count)


def _search(request: Request, query: ApprovalQuery) -> ApprovalList:
    is_waiting = query.status == Approval.Status.PENDING if query.status else None
    matching = find_items(request.auth, query.q, is_waiting=is_waiting, oldest_first=True)
    found = Approval.objects.listed_for(request.auth).filter(matching.on(), **query.filters())
    # Sorts by age: pauses are numbered as their items open, and that number has an index.
    found = found.order_by("pause_id")
    page = query.page(with_details(found))
    return ApprovalList(items=describe_all(request.auth, page), count=query.count(found))


@router.get("/approvals/{uuid:approval_id}", response=WithRun)
def get_approval(request: Request, approval_id: UUID, query: Query[Waiting]) -> WithRun:
    """With `wait`, it answers once the run is at rest, and gives that run as `run_after`."""
    require_room(request, query.wait)
    return _with_run(request, get_item(request.auth, approval_id), query.wait, request.path)


def _with_run(request: Request, approval: Approval, wait: float, path: str) -> WithRun:
    if "wait" not in request.GET:
        return cast(WithRun, describe(request.auth, approval))
    approval.run = run = run_actions.get_run(request.auth, approval.run_id)
    if wait and run.status in Run.ACTIVE:
        answer_at_rest(request, request.auth, run.pk, wait, path)
    return {**describe(request.auth, approval), "run_after": runs.describe(request.auth, run)}


@router.post("/approvals/{uuid:approval_id}/decisions", response={201: WithRun})
def decide(
    request: Request, approval_id: UUID, body: NewDecision, query: Query[Waiting]
) -> WithRun:
    """Of simultaneous decisions one is accepted. The others get 409, with who decided what."""
    require_room(request, query.wait)
    approval = (reject_and_block if body.block_customer else decide_item)(
        approval_id,
        request.auth,
        body.action,
        body.value if "value" in body.model_fields_set else NOTHING,
        comment=body.comment or "",
        version=body.version,
        route=Decision.Route.API,
        undo_seconds=body.undo_seconds,
    )
    path, run = request.path.removesuffix("/decisions"), approval.run
    # The decision is recorded, so this answer must not depend on reading its run again.
    is_held = query.wait and run.status in Run.ACTIVE
    if is_held and answer_at_rest(request, request.auth, run.pk, query.wait, path):
        return {**describe(request.auth, approval), "run_after": None}
    return _with_run(request, approval, query.wait, path)


@router.post("/approvals/{uuid:approval_id}/undo", response=ApprovalOut)
def undo(request: Request, approval_id: UUID, body: Fields = NO_FIELDS) -> ApprovalOut:
    """Takes back the caller's decision until `undo_until`, or their vote on a pending approval."""
    return describe(request.auth, undoing.undo(request.auth, approval_id))


@router.post("/approvals/{uuid:approval_id}/send-now", response=ApprovalOut)
def send_now(request: Request, approval_id: UUID, body: Fields = NO_FIELDS) -> ApprovalOut:
    """Gives the caller's decision to its run without waiting for `undo_until`."""
    return describe(request.auth, undoing.send_now(request.auth, approval_id))
