"""Comments, questions to the requester, and attached files."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from ninja import Query, Router
from typing_extensions import TypedDict

from approvals.api.approval_objects import ApprovalOut, describe
from approvals.api.requests import NewComment, Paging, Request
from approvals.display.files import inert_file
from approvals.inbox import discussion
from approvals.inbox.decide import get_approval
from approvals.models import Comment

router = Router(tags=["approvals"])

BYTES = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}


class CommentOut(TypedDict):
    by: str
    text: str
    at: datetime
    kind: str
    files: list[dict[str, Any]]


class CommentList(TypedDict):
    items: list[CommentOut]
    count: int


def _comment(comment: Comment) -> CommentOut:
    files = [discussion.describe_file(each) for each in comment.attachments.all()]
    return CommentOut(
        by=comment.by, text=comment.text, at=comment.at, kind=comment.kind, files=files
    )


@router.get("/approvals/{uuid:approval_id}/comments", response=CommentList)
def list_comments(request: Request, approval_id: UUID, query: Query[Paging]) -> CommentList:
    """Oldest first."""
    found = discussion.readable_comments(request.auth, get_approval(request.auth, approval_id))
    return CommentList(items=[_comment(each) for each in query.page(found)], count=found.count())


@router.post("/approvals/{uuid:approval_id}/comments", response={201: CommentOut})
def add_comment(request: Request, approval_id: UUID, body: NewComment) -> CommentOut:
    """The requester's comment answers any question that was put to them."""
    return _comment(discussion.add_comment(request.auth, approval_id, body.text))


@router.post("/approvals/{uuid:approval_id}/request-info", response=ApprovalOut)
def request_info(request: Request, approval_id: UUID, body: NewComment) -> ApprovalOut:
    """Asks the requester. The approval can still be decided meanwhile."""
    return describe(
        request.auth, discussion.request_info(request.auth, approval_id, body.text).approval
    )


@router.post(
    "/approvals/{uuid:approval_id}/files",
    response={201: CommentOut},
    openapi_extra={"requestBody": BYTES},
)
def attach(request: Request, approval_id: UUID, name: str) -> CommentOut:
    """The body is the file, of up to 1 MB. It becomes a comment with no text."""
    return _comment(discussion.add_comment(request.auth, approval_id, "", [(name, request.body)]))


@router.get("/approvals/{uuid:approval_id}/files/{uuid:file_id}")
def get_file(request: Request, approval_id: UUID, file_id: UUID) -> HttpResponse:
    file = discussion.get_attachment(request.auth, approval_id, file_id)
    return inert_file(file.name, bytes(file.content))
