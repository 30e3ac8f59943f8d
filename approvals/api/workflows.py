"""The workflows that can be started."""

from typing import Any

from ninja import Query, Router
from typing_extensions import TypedDict

from approvals.api.requests import Paging, Request
from workflows.graphs import registry
from workflows.lib.values import jsonable

router = Router(tags=["workflows"])


class WorkflowOut(TypedDict):
    name: str
    description: str
    input_schema: dict[str, Any]


class WorkflowList(TypedDict):
    items: list[WorkflowOut]
    count: int


@router.get("/workflows", response=WorkflowList)
def list_workflows(request: Request, query: Query[Paging]) -> WorkflowList:
    served = list(registry.workflows().values())
    items = [
        WorkflowOut(
            name=each.name, description=each.description, input_schema=jsonable(each.input_schema)
        )
        for each in query.page(served)
    ]
    return WorkflowList(items=items, count=len(served))
