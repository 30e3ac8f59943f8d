"""The routes for a thread's state and history."""

from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _
from ninja import Router
from pydantic import Field

from approvals.langgraph_api.bodies import Body, Object, selected
from approvals.langgraph_api.requests import Request
from approvals.threads import resuming, running, threads
from approvals.threads.snapshots import NO_STATE, Snapshots
from workflows.errors import Invalid

router = Router()


class Checkpoint(Body):
    IGNORED = ("thread_id", "checkpoint_map")

    checkpoint_id: str = ""
    checkpoint_ns: str = ""


class AtCheckpoint(Body):
    """For a request that acts on a thread. It may name the checkpoint in either way."""

    checkpoint: Checkpoint = Checkpoint()
    checkpoint_id: str = ""

    def named_checkpoint(self, *others: Any) -> str:
        named = {self.checkpoint.checkpoint_id, self.checkpoint_id, *(str(e) for e in others if e)}
        if self.checkpoint.checkpoint_ns or len(named - {""}) > 1:
            raise Invalid(_("Name at most one checkpoint, and none inside a subgraph."))
        return max(named)


class Reading(Body):
    checkpoint: Checkpoint = Checkpoint()
    subgraphs: bool = False
    select: list[str] = []


class Before(Checkpoint):
    configurable: Checkpoint | None = None


class History(Reading):
    limit: int = Field(default=10, ge=1, le=1000)
    # A checkpoint, its id, or a config that holds one.
    before: str | Before = ""
    metadata: Object = {}

    def before_id(self) -> str:
        if isinstance(self.before, str):
            return self.before
        return (self.before.configurable or self.before).checkpoint_id


class Update(AtCheckpoint):
    # Writing as another node would skip the nodes between, and their questions.
    LEFT_OUT = ("as_node",)

    values: Any = None


LATEST = History()


def _state(request: Request, thread_id: UUID, at: Checkpoint, subgraphs: bool) -> Object:
    if not (run := threads.find(request.auth, thread_id).run):
        return NO_STATE
    snapshots = Snapshots(request.auth, run, at.checkpoint_ns)
    return snapshots.state(at.checkpoint_id, subgraphs=subgraphs)


@router.get("/threads/{thread_id}/state")
def latest(request: Request, thread_id: UUID, subgraphs: bool = False) -> Object:
    return _state(request, thread_id, Checkpoint(), subgraphs)


@router.post("/threads/{thread_id}/state/checkpoint")
def at_checkpoint(request: Request, thread_id: UUID, body: Reading) -> Object:
    return selected(_state(request, thread_id, body.checkpoint, body.subgraphs), body.select)


@router.get("/threads/{thread_id}/state/{checkpoint_id}")
def by_id(request: Request, thread_id: UUID, checkpoint_id: str, subgraphs: bool = False) -> Object:
    return _state(request, thread_id, Checkpoint(checkpoint_id=checkpoint_id), subgraphs)


@router.post("/threads/{thread_id}/history")
def history(request: Request, thread_id: UUID, body: History = LATEST) -> list[Object]:
    if not (run := threads.find(request.auth, thread_id).run):
        return []
    snapshots = Snapshots(request.auth, run, body.checkpoint.checkpoint_ns)
    at = body.checkpoint.checkpoint_id
    found = snapshots.history(at, body.before_id(), body.metadata, body.limit)
    return [selected(each, body.select) for each in found]


@router.post("/threads/{thread_id}/state")
def update(request: Request, thread_id: UUID, body: Update) -> Object:
    """The thread goes on at once, so the checkpoint in the answer is the one that was edited."""
    thread = threads.find(request.auth, thread_id)
    edited = running.latest_checkpoint(thread)
    resuming.edit_state(request.auth, thread_id, body.named_checkpoint(), body.values)
    place = {"thread_id": thread_id, "checkpoint_ns": "", "checkpoint_id": edited}
    return {"checkpoint": place, "configurable": place, "checkpoint_id": edited}
