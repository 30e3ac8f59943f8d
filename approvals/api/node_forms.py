"""Reading and writing the forms that admins define for nodes."""

from typing import Any, NotRequired

from ninja import Query, Router
from typing_extensions import TypedDict

from approvals.api.requests import PolicyQuery, Request, documented_body, json_object
from approvals.node_forms import advice, editing
from approvals.node_forms.spec import FormSpec

router = Router(tags=["forms"])


class FormOut(TypedDict):
    name: str
    workflow: str
    node: str | None
    answers: NotRequired[list[dict[str, Any]]]
    schema: NotRequired[dict[str, Any]]


class SavedForm(FormOut):
    warnings: list[str]


class FormList(TypedDict):
    items: list[FormOut]
    count: int


@router.get("/forms", response=FormList)
def list_forms(request: Request, query: Query[PolicyQuery]) -> dict[str, Any]:
    found = editing.readable_forms(request.auth).filter(**query.filters())
    return {"items": [editing.describe(each) for each in query.page(found)], "count": found.count()}


@router.get("/forms/{name}", response=FormOut)
def get_form(request: Request, name: str) -> dict[str, Any]:
    return editing.describe(editing.get_form(request.auth, name))


@router.put("/forms/{name}", response=SavedForm, openapi_extra=documented_body(FormSpec))
def put_form(request: Request, name: str) -> dict[str, Any]:
    """Creates or replaces it. Pending approvals that have no votes get it at once."""
    editing.require_editor(request.auth)
    form = editing.save_form(request.auth, name, json_object(request))
    warnings = advice.warnings(form.workflow, form.node, form.definition)
    return editing.describe(form) | {"warnings": warnings}


@router.delete("/forms/{name}", response=FormOut)
def delete_form(request: Request, name: str) -> dict[str, Any]:
    """Answers with the form as it was."""
    return editing.delete_form(request.auth, name)
