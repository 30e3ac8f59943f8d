"""Reading and writing policies."""

from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from ninja import Query, Router
from typing_extensions import TypedDict

from approvals.api.requests import PolicyQuery, Request, documented_body, json_object
from approvals.models import Policy
from approvals.policies import editing
from approvals.users.roles import roles_of
from workflows.errors import Forbidden, NotFound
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


class PolicyList(TypedDict):
    items: list[PolicyOut]
    count: int


def _readable(request: Request) -> QuerySet[Policy]:
    if not roles_of(request.auth).reads_everything:
        raise Forbidden(_("Policies are for admins and auditors."))
    return Policy.objects.prefetch_related("groups", "escalate_to")


def _require_admin(request: Request) -> None:
    if not roles_of(request.auth).is_admin:
        raise Forbidden(_("Only admins can change policies."))


@router.get("/policies", response=PolicyList)
def list_policies(request: Request, query: Query[PolicyQuery]) -> dict[str, Any]:
    """In the order in which they are tried."""
    found = _readable(request).filter(**query.filters())
    return {"items": [editing.describe(each) for each in query.page(found)], "count": found.count()}


@router.get("/policies/{name}", response=PolicyOut)
def get_policy(request: Request, name: str) -> dict[str, Any]:
    if not (policy := _readable(request).filter(name=column_text(name)).first()):
        raise NotFound(_("There is no such policy."))
    return editing.describe(policy)


@router.put(
    "/policies/{name}", response=PolicyOut, openapi_extra=documented_body(editing.PolicySpec)
)
def put_policy(request: Request, name: str) -> dict[str, Any]:
    """Creates or replaces it, with any group that it names. Open approvals keep their rules."""
    _require_admin(request)
    return editing.describe(editing.save_policy(name, json_object(request), request.auth))


@router.delete("/policies/{name}", response=PolicyOut)
def delete_policy(request: Request, name: str) -> dict[str, Any]:
    """Answers with the policy as it was."""
    _require_admin(request)
    return editing.delete_policy(name, request.auth)
