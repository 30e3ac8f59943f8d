"""Claims, assignments, snoozing and routing again."""

from uuid import UUID

from ninja import Router
from pydantic import Field

from approvals.api.approval_objects import ApprovalOut, describe
from approvals.api.requests import (
    NO_FIELDS,
    Assignment,
    Claim,
    Fields,
    Moment,
    Request,
)
from approvals.inbox import claims, snoozing, staffing

router = Router(tags=["approvals"])

PLAIN_CLAIM = Claim(take_over=False)


class Snoozing(Fields):
    until: Moment | None = Field(description="Null wakes it.")


class Rerouting(Fields):
    groups: list[str] = Field([], description="With none, it starts again by today's policies.")


@router.post("/approvals/{uuid:approval_id}/claim", response=ApprovalOut)
def claim(request: Request, approval_id: UUID, body: Claim = PLAIN_CLAIM) -> ApprovalOut:
    """Someone else's claim gives 409, unless `take_over` is set. One's own is renewed."""
    user = request.auth
    return describe(user, claims.claim(user, approval_id, take_over=body.take_over))


@router.post("/approvals/{uuid:approval_id}/release", response=ApprovalOut)
def release(request: Request, approval_id: UUID, body: Fields = NO_FIELDS) -> ApprovalOut:
    """Ends one's own claim. Admins may end anyone's."""
    return describe(request.auth, claims.release(request.auth, approval_id))


@router.post("/approvals/{uuid:approval_id}/assign", response=ApprovalOut)
def assign(request: Request, approval_id: UUID, body: Assignment) -> ApprovalOut:
    """Claims the approval for someone who may decide it."""
    return describe(request.auth, claims.assign(request.auth, approval_id, body.to))


@router.post("/approvals/{uuid:approval_id}/snooze", response=Snoozing)
def snooze(request: Request, approval_id: UUID, body: Snoozing) -> Snoozing:
    """Takes it out of the caller's own inbox. It comes back in time for its deadline."""
    return Snoozing(until=snoozing.snooze(request.auth, approval_id, body.until))


@router.post("/approvals/{uuid:approval_id}/route-again", response=ApprovalOut)
def route_again(request: Request, approval_id: UUID, body: Rerouting) -> ApprovalOut:
    """For admins, and only for an approval that has `trouble`."""
    return describe(request.auth, staffing.route_again(request.auth, approval_id, body.groups))
