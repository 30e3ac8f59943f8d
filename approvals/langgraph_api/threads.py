"""The routes for threads themselves."""

from typing import Literal
from uuid import UUID

from django.http import HttpResponse
from ninja import Router
from pydantic import Field

from approvals.langgraph_api.bodies import Body, Id, IfExists, Listing, Object, as_json, no_content
from approvals.langgraph_api.requests import Request
from approvals.runs.actions import state_for
from approvals.threads import searching, threads
from approvals.threads.callers import Caller
from approvals.threads.interrupts import interrupts_for
from workflows.models import Thread
from workflows.runs import thread_runs

router = Router()


class Change(Body):
    LEFT_OUT = ("ttl", "supersteps")

    metadata: Object = {}


class NewThread(Change):
    thread_id: Id | None = None
    if_exists: IfExists = "raise"


class Search(Listing):
    LEFT_OUT = ("values", "extract")

    status: Literal["idle", "busy", "interrupted", "error"] | None = None
    ids: list[Id] = Field(default=[], max_length=500)
    sort_by: Literal["thread_id", "status", "created_at", "updated_at", "state_updated_at"] = (
        "updated_at"
    )

    def of(self, caller: Caller) -> searching.Search:
        return searching.Search(caller, self.metadata, self.status, self.ids)


PLAIN, EVERY = NewThread(), Search()


def describe(caller: Caller, thread: Thread) -> Object:
    run, updated_at = thread.run, searching.updated_at(thread)
    described = {
        "thread_id": thread.pk,
        "status": searching.status_of(thread),
        "metadata": thread.metadata,
        "config": {},
        "values": state_for(caller.visitor, run) if run else None,
        "created_at": thread.created_at,
        "updated_at": updated_at,
        "state_updated_at": run.status_at if run else thread.created_at,
    }
    if not run:
        return described
    by_task: dict[str, list[Object]] = {}
    asked = thread_runs.open_pauses(run) if described["status"] == "interrupted" else []
    for pause, interrupt in interrupts_for(caller, asked):
        by_task.setdefault(pause.tasks[-1][2], []).append(interrupt)
    return described | {"interrupts": by_task, "error": thread_runs.error_of(run)}


@router.post("/threads")
def create(request: Request, body: NewThread = PLAIN) -> Object:
    may_exist = body.if_exists != "raise"
    made = threads.create(request.auth, body.thread_id, body.metadata, may_exist=may_exist)
    return describe(request.auth, made)


@router.post("/threads/search")
def search(request: Request, body: Search = EVERY) -> HttpResponse:
    by, descending = body.sort_by.removeprefix("state_"), body.sort_order == "desc"
    found = body.of(request.auth).page(by, descending, body.offset, body.limit + 1)
    return body.page([describe(request.auth, each) for each in found])


@router.post("/threads/count")
def count(request: Request, body: Search = EVERY) -> HttpResponse:
    return as_json(body.of(request.auth).count())


@router.get("/threads/{thread_id}")
def get(request: Request, thread_id: UUID) -> Object:
    return describe(request.auth, threads.find(request.auth, thread_id))


@router.patch("/threads/{thread_id}")
def change(request: Request, thread_id: UUID, body: Change) -> Object:
    return describe(request.auth, threads.change(request.auth, thread_id, body.metadata))


@router.delete("/threads/{thread_id}")
def delete(request: Request, thread_id: UUID) -> HttpResponse:
    threads.delete(request.auth, thread_id)
    return no_content()
