"""Starting, reading and steering runs."""

from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Query, Router, Status
from typing_extensions import TypedDict

from approvals.api.approval_objects import ApprovalOut, describe_all, listed
from approvals.api.long_poll import answer_at_rest, require_room
from approvals.api.requests import (
    NO_FIELDS,
    Cancellation,
    Fields,
    NewRun,
    NextTurn,
    Request,
    RunQuery,
    RunStatus,
    Waiting,
)
from approvals.orders.records import assessment_of
from approvals.runs import actions as run_actions
from approvals.search.queries import find_runs
from approvals.users.roles import roles_of
from workflows.db.user_model import User
from workflows.models import Run

router = Router(tags=["runs"])

MOST_PENDING = 100
NO_REASON = Cancellation(reason=None)


class Usage(TypedDict):
    input_tokens: int
    output_tokens: int
    steps: int


class RunSummary(TypedDict):
    id: UUID
    workflow: str
    key: str | None
    status: RunStatus
    error: str | None
    usage: Usage
    created_at: datetime
    erased_at: datetime | None
    forked_from: UUID | None
    replaces: UUID | None


class RunOut(RunSummary):
    state: Any
    # For an order: how it was judged.
    assessment: dict[str, Any] | None
    # Those that the caller may see, oldest first.
    pending: list[ApprovalOut]


class RunList(TypedDict):
    items: list[RunSummary]
    count: int


def summarise(run: Run) -> RunSummary:
    return RunSummary(
        id=run.pk,
        workflow=run.workflow,
        key=run.key,
        status=Run.Status(run.status),
        error=run.error or None,
        usage=Usage(
            input_tokens=run.input_tokens, output_tokens=run.output_tokens, steps=run.step_count
        ),
        created_at=run.created_at,
        erased_at=run.erased_at,
        forked_from=run.forked_from_id,
        replaces=run.replaces_id,
    )


def describe(user: User, run: Run) -> RunOut:
    state = run_actions.state_for(user, run)
    may_ask = run.status not in Run.ENDED and run.attempts
    asking = (
        listed(roles_of(user), 0, MOST_PENDING, run=run.pk, status="pending") if may_ask else []
    )
    pending = describe_all(user, asking) if asking else []
    return {**summarise(run), "state": state, "assessment": assessment_of(run), "pending": pending}


@router.post("/runs", response={201: RunOut, 200: RunOut})
def start_run(request: Request, body: NewRun, query: Query[Waiting]) -> Status[RunOut]:
    """The same workflow, key and input again give 200 and the same run. `wait` is as for GET."""
    user = request.auth
    require_room(request, query.wait)
    run, new = run_actions.start(
        user, body.workflow, body.input, key=body.key, context=body.context, config=body.config
    )
    if query.wait and run.status in Run.ACTIVE:
        answer_at_rest(request, user, run.pk, query.wait, f"{request.path}/{run.pk}")
    return Status(201 if new else 200, describe(user, run))


@router.get("/runs", response=RunList)
def list_runs(request: Request, query: Query[RunQuery]) -> RunList:
    """Newest first."""
    found = run_actions.visible_runs(request.auth).filter(**query.filters()).brief()
    if query.q:
        found = found.filter(find_runs(query.q).on())
    return RunList(items=[summarise(run) for run in query.page(found)], count=query.count(found))


@router.get("/runs/{uuid:run_id}", response=RunOut)
def get_run(request: Request, run_id: UUID, query: Query[Waiting]) -> RunOut:
    """With `wait`, in seconds, it answers as soon as the run is neither queued nor running."""
    run = run_actions.get_run(request.auth, run_id)
    if query.wait and run.status in Run.ACTIVE:
        require_room(request, query.wait)
        answer_at_rest(request, request.auth, run_id, query.wait)
    return describe(request.auth, run)


@router.post("/runs/{uuid:run_id}/input", response=RunOut)
def continue_run(request: Request, run_id: UUID, body: NextTurn) -> RunOut:
    """The next turn of a chat that is done."""
    return describe(request.auth, run_actions.send_message(request.auth, run_id, body.input))


@router.post("/runs/{uuid:run_id}/cancel", response=RunOut)
def cancel_run(request: Request, run_id: UUID, body: Cancellation = NO_REASON) -> RunOut:
    """Ends the run, and withdraws its pending approvals."""
    return describe(request.auth, run_actions.cancel(request.auth, run_id, body.reason or ""))


@router.post("/runs/{uuid:run_id}/retry", response=RunOut)
def retry_run(request: Request, run_id: UUID, body: Fields = NO_FIELDS) -> RunOut:
    """Takes a failed or blocked run on, with the answers already given. For admins."""
    return describe(request.auth, run_actions.retry(request.auth, run_id))


@router.post("/runs/{uuid:run_id}/ask-again", response=RunOut)
def ask_again(request: Request, run_id: UUID, body: Fields = NO_FIELDS) -> RunOut:
    """Voids the latest answers of a failed or blocked run, and asks for new ones. For admins."""
    return describe(request.auth, run_actions.ask_again(request.auth, run_id))
