"""Reading approvals, and deciding them."""

from uuid import UUID

from ninja import Query, Router
from typing_extensions import TypedDict

from approvals import services
from approvals.api.approval_objects import ApprovalOut, describe, describe_all
from approvals.api.requests import ApprovalQuery, NewDecision, Request
from approvals.models import Approval, Decision
from approvals.questions import NOTHING

router = Router(tags=["approvals"])


class ApprovalList(TypedDict):
    items: list[ApprovalOut]
    count: int


@router.get("/approvals", response=ApprovalList)
def list_approvals(request: Request, query: Query[ApprovalQuery]) -> ApprovalList:
    """Oldest first."""
    found = Approval.objects.visible_to(request.auth).filter(**query.filters())
    page = query.page(found.select_related("pause"))
    return ApprovalList(items=describe_all(request.auth, page), count=found.count())


@router.get("/approvals/{uuid:approval_id}", response=ApprovalOut)
def get_approval(request: Request, approval_id: UUID) -> ApprovalOut:
    return describe(request.auth, services.get_approval(request.auth, approval_id))


@router.post("/approvals/{uuid:approval_id}/decisions", response={201: ApprovalOut})
def decide(request: Request, approval_id: UUID, body: NewDecision) -> ApprovalOut:
    """Of simultaneous decisions one is accepted. The others get 409, with who decided what."""
    approval = services.decide(
        approval_id,
        request.auth,
        body.action,
        body.value if "value" in body.model_fields_set else NOTHING,
        comment=body.comment or "",
        version=body.version,
        route=Decision.Route.API,
    )
    return describe(request.auth, approval)
