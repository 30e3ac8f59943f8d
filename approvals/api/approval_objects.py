"""An approval as the API writes it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet, prefetch_related_objects
from django.utils.translation import gettext as _
from typing_extensions import TypedDict

from approvals.api.requests import ApprovalStatus
from approvals.inbox import quorum
from approvals.inbox.hidden_results import is_secret, payload_for, question_for
from approvals.models import Approval, Decision, Priority
from approvals.questions import Action, kind_of
from approvals.users.accounts import name_of
from approvals.users.roles import Roles, load_roles
from workflows.db.compiled import compiled
from workflows.db.user_model import User
from workflows.lib.values import jsonable
from workflows.models import Run


class ActionOut(TypedDict):
    name: str
    label: str
    schema: dict[str, Any] | None
    needs_value: bool


# For a deputy's vote, whose it is. Python allows no field of this name in a class.
ActedFor = TypedDict("ActedFor", {"for": str | None})


class DecisionOut(ActedFor):
    by: str | None
    action: str
    value: Any
    comment: str
    at: datetime
    counted: list[dict[str, Any]] | None
    idle: str | None
    reason: str | None


class VoidDecisionOut(DecisionOut):
    undone_at: datetime | None


class ProposalOut(TypedDict):
    action: str
    value: Any


class RuleOut(TypedDict):
    policy: str | None
    groups: list[str]
    approvals_needed: int
    allow_self: bool
    problem: str | None
    agreed: list[str]
    missing: int
    stage: int | None
    name: str | None
    turn: str
    approver: str | None


class ApprovalOut(TypedDict):
    id: UUID
    run: UUID
    workflow: str
    node: str
    status: ApprovalStatus
    version: int
    kind: str
    stage: str | None
    title: str
    payload: Any
    actions: list[ActionOut]
    decisions: list[DecisionOut]
    void_decisions: list[VoidDecisionOut]
    proposal: ProposalOut | None
    rules: list[RuleOut]
    priority: str
    due_at: datetime | None
    overdue: bool
    claimed_by: str | None
    assigned_by: str | None
    undo_until: datetime | None
    error: str | None
    trouble: str | None
    info_wanted_by: str | None
    created_at: datetime
    erased_at: datetime | None


def describe(user: User, approval: Approval) -> ApprovalOut:
    return describe_all(user, [approval])[0]


def describe_all(user: User, approvals: Sequence[Approval]) -> list[ApprovalOut]:
    """Each approval as the API's object, in the same number of queries however many there are."""
    prefetch_related_objects(
        [each for each in approvals if kind_of(each.kind).hides_result], "groups"
    )
    decisions: dict[UUID, list[Decision]] = {approval.pk: [] for approval in approvals}
    for decision in (found := _decisions(approval_ids=list(decisions))):
        decisions[decision.approval_id].append(decision)
        if decision.user_id == user.pk:
            # This object's roles are loaded already, which saves a query.
            decision.user = user
    load_roles(who for each in found for who in (each.user, each.acted_for) if who)
    return [_approval(user, approval, decisions[approval.pk]) for approval in approvals]


def with_details(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    """Load up front the related rows that `describe_all` would otherwise fetch one by one."""
    unread = [f"run__{f.name}" for f in Run._meta.concrete_fields if f.name != "requester"]
    return approvals.select_related("pause", "run", "claimed_by").defer(*unread)


@compiled
def listed(roles: Roles, offset: int, limit: int, /, **filters: Any) -> QuerySet[Approval]:
    found = Approval.objects.listed_for(roles).filter(**filters)
    return with_details(found)[offset : offset + limit]


@compiled
def _decisions(*, approval_ids: list[UUID]) -> QuerySet[Decision]:
    return Decision.objects.filter(approval__in=approval_ids).select_related("user", "acted_for")


def _approval(user: User, approval: Approval, decisions: list[Decision]) -> ApprovalOut:
    question, secret = question_for(user, approval), is_secret(user, approval)
    rules = _rules(approval, [each for each in decisions if not each.void], secret)
    proposal, holder = approval.proposal, approval.holder
    return ApprovalOut(
        id=approval.pk,
        run=approval.run_id,
        workflow=approval.workflow,
        node=approval.node,
        status=Approval.Status(approval.status),
        version=approval.version,
        kind=approval.kind,
        stage=question.stage,
        title=approval.title,
        payload=payload_for(user, approval),
        actions=[_action(action) for action in question.actions],
        decisions=[_decision(each, secret) for each in decisions if not each.void],
        void_decisions=[
            VoidDecisionOut(**_decision(each, secret), undone_at=each.undone_at)
            for each in decisions
            if each.void
        ],
        proposal=proposal and _answer(proposal["action"], proposal.get("value"), secret),
        rules=rules,
        priority=Priority(approval.priority).name.lower(),
        due_at=approval.due_at,
        overdue=approval.is_overdue,
        claimed_by=name_of(holder) if holder else None,
        assigned_by=approval.assigned_by or None if holder else None,
        undo_until=approval.undo_until,
        error=approval.error or next((rule["problem"] for rule in rules if rule["problem"]), None),
        trouble=approval.trouble or None,
        info_wanted_by=approval.info_wanted_by or None,
        created_at=approval.created_at,
        erased_at=approval.erased_at,
    )


def _rules(approval: Approval, votes: list[Decision], secret: bool) -> list[RuleOut]:
    proposal = quorum.proposal_of(approval)
    refused = proposal and quorum.refuses(approval.question, proposal)
    # The reason quotes the value at fault, which may be the hidden result.
    hidden_problem = _("A policy could not be applied.") if secret else ""
    return [
        RuleOut(
            policy=each.rule.policy,
            groups=list(each.rule.groups.values()),
            approvals_needed=each.rule.needed,
            allow_self=each.rule.allow_self,
            problem=(hidden_problem or each.rule.problem) if each.rule.problem else None,
            agreed=each.agreed,
            missing=each.missing if approval.is_pending else 0,
            stage=each.rule.stage or None,
            name=each.rule.name or None,
            turn=each.rule.turn,
            approver=each.rule.approver,
        )
        for each in quorum.standings(approval, [] if refused else votes)
    ]


def _action(action: Action) -> ActionOut:
    return ActionOut(
        name=action.name,
        label=str(action.label),
        schema=jsonable(action.schema),
        needs_value=action.schema is not None and action.required,
    )


def _answer(action: str, value: Any, secret: bool) -> ProposalOut:
    """An answer as the API writes it. The edit of a hidden result is left out, as it quotes it."""
    return ProposalOut(action=action, value=None if secret and action == "edit" else value)


def _decision(decision: Decision, secret: bool) -> DecisionOut:
    return DecisionOut(
        by=decision.by or None,
        **_answer(decision.action, decision.value, secret),
        comment="" if secret else decision.comment,
        at=decision.at,
        counted=decision.counted,
        idle=decision.idle or None,
        reason=decision.reason or None,
        **ActedFor({"for": decision.for_name or None}),
    )
