"""A run's checkpoints, and forks from them."""

from typing import Any
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import Field
from typing_extensions import TypedDict

from approvals.api.requests import Fields, Paging, Request
from approvals.api.runs import RunOut, describe
from approvals.runs import forks
from workflows.history import timeline

router = Router(tags=["history"])


class NewFork(Fields):
    checkpoint: str = Field(description="The id of a top-level checkpoint.")
    values: dict[str, Any] | None = Field(None, description="Replace these fields of the state.")


class CheckpointOut(TypedDict):
    id: str
    step: int
    nodes: list[str]
    created_at: str
    changes: list[dict[str, Any]]
    path: list[str]
    abandoned: bool
    subgraphs: list[dict[str, Any]]


class History(TypedDict):
    items: list[CheckpointOut]
    count: int
    pruned: bool


@router.get("/runs/{uuid:run_id}/history", response=History)
def get_history(request: Request, run_id: UUID, query: Query[Paging]) -> dict[str, Any]:
    """The top-level checkpoints, oldest first. For admins and auditors."""
    run = forks.readable_run(request.auth, run_id)
    page = timeline.read_page(run_id, query.offset, query.limit, most_nested=None)
    items = [entry.as_json() for entry in page.entries]
    return {"items": items, "count": page.count, "pruned": run.pruned_at is not None}


@router.post("/runs/{uuid:run_id}/fork", response={201: RunOut})
def fork_run(request: Request, run_id: UUID, body: NewFork) -> Status[RunOut]:
    """A new run from a checkpoint. Edited, or after an answer, it first waits for approval."""
    fork = forks.fork(request.auth, run_id, body.checkpoint, body.values)
    return Status(201, describe(request.auth, fork))
