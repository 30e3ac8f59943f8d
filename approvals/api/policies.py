"""Reading, rehearsing and writing policies, with reasons and the desk-wide switch."""

from typing import Any
from uuid import UUID

from ninja import Query, Router
from typing_extensions import TypedDict

from approvals.api.changes import Waiting, answer
from approvals.api.requests import Fields, Request, WorkflowQuery, documented_body, json_object
from approvals.conf import SEPARATION
from approvals.config import changing
from approvals.config.sections import POLICIES, REASONS, SWITCHES
from approvals.policies import editing, reasons, separation
from approvals.policies.advice import ignored_in
from approvals.policies.rehearsal import rehearse
from approvals.policies.spec import PolicySpec
from workflows.lib.values import column_text

router = Router(tags=["policies"])


class PolicyOut(TypedDict):
    name: str
    workflow: str
    node: str | None
    order: int
    when: list[dict[str, Any]]
    groups: list[str]
    approvals_needed: int
    allow_self: bool
    priority: str
    due_in: int | float | None
    on_due: dict[str, Any] | None
    kind: str | None
    additional: bool
    approver_field: str | None
    stages: list[dict[str, Any]]


class SavedPolicy(PolicyOut):
    warnings: list[str]


class Trial(Fields):
    name: str
    policy: dict[str, Any]


class RehearsalOut(TypedDict):
    items: int
    matched: int
    changed: int
    warnings: list[str]
    workload: list[dict[str, Any]]
    shadows: dict[str, int]
    shadowed_by: dict[str, int]
    examples: list[UUID]


class Reasons(Fields):
    reasons: list[str]


class Separation(Fields):
    on: bool


class PolicyList(TypedDict):
    items: list[PolicyOut]
    count: int


@router.get("/policies", response=PolicyList)
def list_policies(request: Request, query: Query[WorkflowQuery]) -> dict[str, Any]:
    """In the order in which they are tried."""
    found = editing.readable_policies(request.auth).filter(**query.filters())
    return {"items": [editing.describe(each) for each in query.page(found)], "count": found.count()}


@router.post("/policies/rehearsal", response=RehearsalOut)
def rehearse_policy(request: Request, body: Trial) -> RehearsalOut:
    """Replays the workflow's latest approvals under this policy, and changes nothing."""
    changing.require_editor(request.auth)
    found = rehearse(editing.as_stored(body.name, body.policy))
    return RehearsalOut(
        items=found.items,
        matched=found.matched,
        changed=found.changed,
        warnings=ignored_in(body.policy) + found.warnings,
        workload=[{"group": g, "before": old, "after": new} for g, old, new in found.workload],
        shadows=found.shadows,
        shadowed_by=found.shadowed_by,
        examples=[item.pk for item, _old, _new in found.examples],
    )


@router.api_operation(
    ["GET", "PUT", "DELETE"],
    "/policies/rehearsal",
    response={200: Any, 202: Any},
    include_in_schema=False,
)
def policy_named_rehearsal(request: Request) -> Any:
    """That address would otherwise hide a policy of that name."""
    views = {"GET": get_policy, "PUT": put_policy, "DELETE": delete_policy}
    return views[str(request.method)](request, "rehearsal")


@router.get("/policies/{name}", response=PolicyOut)
def get_policy(request: Request, name: str) -> Any:
    return editing.describe(editing.get_policy(request.auth, name))


@router.put(
    "/policies/{name}",
    response={200: SavedPolicy, 202: Waiting},
    openapi_extra=documented_body(PolicySpec),
)
def put_policy(request: Request, name: str) -> Any:
    """Creates or replaces it, with any group that it names. Open approvals keep their rules."""
    changing.require_editor(request.auth)
    policy = editing.as_stored(name, given := json_object(request))
    warnings = ignored_in(given) + rehearse(policy).warnings
    return answer(changing.change(request.auth, POLICIES, name, policy), policy, warnings)


@router.delete("/policies/{name}", response={200: PolicyOut, 202: Waiting})
def delete_policy(request: Request, name: str) -> Any:
    """Answers with the policy as it was."""
    changing.require_editor(request.auth)
    result = changing.change(
        request.auth, POLICIES, editing.get_policy(request.auth, name).name, None
    )
    return answer(result, result.document)


@router.get("/reasons/{path:workflow}", response=Reasons)
def get_reasons(request: Request, workflow: str) -> Reasons:
    """A rejection gives one of these by beginning with it."""
    return Reasons(reasons=reasons.listed_for(column_text(workflow)))


@router.put("/reasons/{path:workflow}", response={200: Reasons, 202: Waiting})
def put_reasons(request: Request, workflow: str, body: Reasons) -> Any:
    result = changing.change(request.auth, REASONS, workflow, body.model_dump())
    return answer(result, {"reasons": result.document["reasons"] if result.document else []})


@router.get("/separation-of-duties", response=Separation)
def get_separation(request: Request) -> Separation:
    return Separation(on=separation.is_on())


@router.put("/separation-of-duties", response={200: Separation, 202: Waiting})
def put_separation(request: Request, body: Separation) -> Any:
    """For admins. Switching it off waits for a policy manager."""
    return answer(changing.change(request.auth, SWITCHES, SEPARATION, body.on), body)
