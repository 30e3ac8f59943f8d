"""Reading and writing the forms that admins define for nodes."""

from typing import Any, NotRequired

from ninja import Query, Router
from typing_extensions import TypedDict

from approvals.api.changes import Waiting, answer
from approvals.api.requests import Request, WorkflowQuery, documented_body, json_object
from approvals.config import changing
from approvals.config.sections import FORMS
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
def list_forms(request: Request, query: Query[WorkflowQuery]) -> dict[str, Any]:
    found = editing.readable_forms(request.auth).filter(**query.filters())
    return {"items": [editing.describe(each) for each in query.page(found)], "count": found.count()}


@router.get("/forms/{name}", response=FormOut)
def get_form(request: Request, name: str) -> dict[str, Any]:
    return editing.describe(editing.get_form(request.auth, name))


@router.put(
    "/forms/{name}",
    response={200: SavedForm, 202: Waiting},
    openapi_extra=documented_body(FormSpec),
)
def put_form(request: Request, name: str) -> Any:
    """Creates or replaces it. Pending approvals that have no votes get it at once."""
    changing.require_editor(request.auth)
    result = changing.change(request.auth, FORMS, name, json_object(request))
    return answer(result, result.document, advice.warnings_for(result.document))


@router.delete("/forms/{name}", response={200: FormOut, 202: Waiting})
def delete_form(request: Request, name: str) -> Any:
    """Answers with the form as it was."""
    changing.require_editor(request.auth)
    result = changing.change(request.auth, FORMS, editing.get_form(request.auth, name).name, None)
    return answer(result, result.document)
