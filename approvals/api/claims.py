"""Claims, assignments and comments."""

from datetime import datetime
from uuid import UUID

from ninja import Query, Router
from typing_extensions import TypedDict

from approvals.api.approval_objects import ApprovalOut, describe
from approvals.api.requests import NO_FIELDS, Assignment, Claim, Fields, NewComment, Paging, Request
from approvals.inbox import claims
from approvals.inbox.decide import get_approval
from approvals.inbox.hidden_results import is_secret
from approvals.models import Comment

router = Router(tags=["approvals"])

PLAIN_CLAIM = Claim(take_over=False)


class CommentOut(TypedDict):
    by: str
    text: str
    at: datetime


class CommentList(TypedDict):
    items: list[CommentOut]
    count: int


def _comment(comment: Comment) -> CommentOut:
    return CommentOut(by=comment.by, text=comment.text, at=comment.at)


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


@router.get("/approvals/{uuid:approval_id}/comments", response=CommentList)
def list_comments(request: Request, approval_id: UUID, query: Query[Paging]) -> CommentList:
    """Oldest first."""
    approval = get_approval(request.auth, approval_id)
    # Reviewers who discuss a hidden result will quote it.
    found = Comment.objects.none() if is_secret(request.auth, approval) else approval.comments.all()
    return CommentList(items=[_comment(each) for each in query.page(found)], count=found.count())


@router.post("/approvals/{uuid:approval_id}/comments", response={201: CommentOut})
def add_comment(request: Request, approval_id: UUID, body: NewComment) -> CommentOut:
    return _comment(claims.add_comment(request.auth, approval_id, body.text))
