"""Naming deputies."""

from datetime import datetime
from typing import Any

from ninja import Query, Router
from pydantic import Field
from typing_extensions import TypedDict

from approvals.api.requests import Fields, Moment, Paging, Request
from approvals.inbox import delegations

router = Router(tags=["delegations"])

DelegationOut = TypedDict(
    "DelegationOut", {"id": int, "for": str, "to": str, "starts_at": datetime, "ends_at": datetime}
)


class DelegationList(TypedDict):
    items: list[DelegationOut]
    count: int


class NewDelegation(Fields):
    to: str = Field(description="The deputy's user name.")
    starts_at: Moment
    ends_at: Moment
    person: str | None = Field(None, alias="for", description="For admins: whose deputy.")


@router.get("/delegations", response=DelegationList)
def list_delegations(request: Request, query: Query[Paging]) -> dict[str, Any]:
    """The caller's own that have not ended, given and received. Admins and auditors get all."""
    found = delegations.visible_delegations(request.auth)
    return {
        "items": [delegations.describe(each) for each in query.page(found)],
        "count": found.count(),
    }


@router.post("/delegations", response={201: DelegationOut})
def delegate(request: Request, body: NewDelegation) -> dict[str, Any]:
    made = delegations.delegate(request.auth, body.to, body.starts_at, body.ends_at, body.person)
    return delegations.describe(made)


@router.delete("/delegations/{int:delegation_id}", response=DelegationOut)
def withdraw(request: Request, delegation_id: int) -> dict[str, Any]:
    """Answers with the delegation as it was. The votes given under it still count."""
    return delegations.withdraw(request.auth, delegation_id)
