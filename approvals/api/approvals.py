"""Reading approvals, and deciding them."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from ninja import Query, Router
from typing_extensions import TypedDict

from approvals import services
from approvals.api.requests import ApprovalQuery, NewDecision, Request
from approvals.models import Approval, Decision
from approvals.questions import NOTHING, Action
from approvals.secrecy import payload_for, question_for
from workflows.values import jsonable

router = Router(tags=["approvals"])


class ActionOut(TypedDict):
    name: str
    label: str
    schema: dict[str, Any] | None
    needs_value: bool


class DecisionOut(TypedDict):
    by: str | None
    action: str
    value: Any
    comment: str
    at: datetime


class ApprovalOut(TypedDict):
    id: UUID
    run: UUID
    workflow: str
    node: str
    status: Approval.Status
    version: int
    kind: str
    title: str
    payload: Any
    actions: list[ActionOut]
    decisions: list[DecisionOut]
    void_decisions: list[DecisionOut]
    error: str | None
    created_at: datetime


class ApprovalList(TypedDict):
    items: list[ApprovalOut]
    count: int


def describe(user: User, approval: Approval) -> ApprovalOut:
    decisions = list(approval.decisions.all())
    return ApprovalOut(
        id=approval.pk,
        run=approval.run_id,
        workflow=approval.workflow,
        node=approval.node,
        status=Approval.Status(approval.status),
        version=approval.version,
        kind=approval.kind,
        title=approval.title,
        payload=payload_for(user, approval),
        actions=[_action(action) for action in question_for(user, approval).actions],
        decisions=[_decision(each) for each in decisions if not each.void],
        void_decisions=[_decision(each) for each in decisions if each.void],
        error=approval.error or None,
        created_at=approval.created_at,
    )


def _action(action: Action) -> ActionOut:
    return ActionOut(
        name=action.name,
        label=str(action.label),
        schema=jsonable(action.schema),
        needs_value=action.schema is not None and action.required,
    )


def _decision(decision: Decision) -> DecisionOut:
    return DecisionOut(
        by=decision.by or None,
        action=decision.action,
        value=decision.value,
        comment=decision.comment,
        at=decision.at,
    )


@router.get("/approvals", response=ApprovalList)
def list_approvals(request: Request, query: Query[ApprovalQuery]) -> ApprovalList:
    """Oldest first."""
    found = Approval.objects.visible_to(request.auth).filter(**query.filters())
    page = query.page(found.select_related("pause").prefetch_related("decisions"))
    return ApprovalList(
        items=[describe(request.auth, approval) for approval in page], count=found.count()
    )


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
