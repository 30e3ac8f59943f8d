"""The routes for runs, and for joining a thread."""

import contextlib
import re
from typing import Any, Literal
from uuid import UUID

from django.db import transaction
from django.http import HttpResponse, HttpResponseBase
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from ninja import Query, Router
from pydantic import BaseModel, Field

from approvals import audit
from approvals.api import long_poll
from approvals.langgraph_api.bodies import Object, as_json, left_out, selected
from approvals.langgraph_api.requests import Request
from approvals.langgraph_api.run_bodies import NewRun, modes_in
from approvals.langgraph_api.streaming import Waiting
from approvals.threads import running, threads
from approvals.threads.following import Follower, Place, start_of_news
from workflows.errors import Invalid, Refused
from workflows.models import Run, ThreadRun

router = Router()

ONE = "/threads/{thread_id}/runs/{run_id}"
# With the value "review", an answer does not end at a question, but goes on with what follows it.
WAIT_HEADER = "X-HITL-Wait"
THREAD_MODES = {"run_modes", "lifecycle", "state_update"}


class RunQuery(BaseModel):
    limit: int = Field(default=10, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=100_000)
    status: Literal["pending", "running", "success", "error", "timeout", "interrupted"] | None = (
        None
    )


def status_of(thread_run: ThreadRun, run: Run | None) -> str:
    if thread_run.status not in ThreadRun.UNFINISHED:
        return thread_run.status
    is_held = thread_run.status == ThreadRun.Status.ACTIVE and run and run.lease_token
    return "running" if is_held else "pending"


def describe(thread_run: ThreadRun, run: Run | None) -> Object:
    ids = threads.graph_metadata(run.workflow, thread_run.assistant_id) if run else {}
    return {
        "run_id": thread_run.pk,
        "thread_id": thread_run.thread_id,
        "assistant_id": thread_run.assistant_id,
        "status": status_of(thread_run, run),
        "metadata": thread_run.metadata | ids,
        "multitask_strategy": thread_run.strategy,
        "kwargs": {
            "input": thread_run.input,
            "stream_mode": thread_run.modes,
            "subgraphs": thread_run.with_subgraphs,
        },
        "created_at": thread_run.created_at,
        "updated_at": thread_run.ended_at or thread_run.began_at or thread_run.created_at,
    }


def _create(request: Request, thread_id: UUID | None, body: NewRun) -> HttpResponseBase:
    made = body.carry_out(request.auth, thread_id)
    return _named(as_json(describe(made, Run.objects.brief().get(pk=made.thread_id))), made)


def _wait(request: Request, thread_id: UUID | None, body: NewRun) -> HttpResponseBase:
    _require_room(request)
    return _result(request, body.carry_out(request.auth, thread_id), body.on_disconnect == "cancel")


def _stream(request: Request, thread_id: UUID | None, body: NewRun) -> HttpResponseBase:
    _require_room(request)
    made = body.carry_out(request.auth, thread_id)
    return _events(request, made, body.on_disconnect == "cancel", body.stream_mode, Place())


@router.post("/threads/{thread_id}/runs")
def create(request: Request, thread_id: UUID, body: NewRun) -> HttpResponseBase:
    return _create(request, thread_id, body)


@router.post("/threads/{thread_id}/runs/wait")
def wait(request: Request, thread_id: UUID, body: NewRun) -> HttpResponseBase:
    return _wait(request, thread_id, body)


@router.post("/threads/{thread_id}/runs/stream")
def stream(request: Request, thread_id: UUID, body: NewRun) -> HttpResponseBase:
    return _stream(request, thread_id, body)


@router.post("/runs")
def create_alone(request: Request, body: NewRun) -> HttpResponseBase:
    return _create(request, None, body)


@router.post("/runs/wait")
def wait_alone(request: Request, body: NewRun) -> HttpResponseBase:
    return _wait(request, None, body)


@router.post("/runs/stream")
def stream_alone(request: Request, body: NewRun) -> HttpResponseBase:
    return _stream(request, None, body)


@router.get("/threads/{thread_id}/runs")
def list_runs(request: Request, thread_id: UUID, query: Query[RunQuery]) -> list[Object]:
    """Newest first."""
    thread = threads.find(request.auth, thread_id)
    found = ThreadRun.objects.filter(thread=thread_id).reverse()
    if query.status in ("pending", "running"):
        unfinished = found.filter(status__in=ThreadRun.UNFINISHED)
        found = found.filter(
            pk__in=[each.pk for each in unfinished if status_of(each, thread.run) == query.status]
        )
    elif query.status:
        found = found.filter(status=query.status)
    page, names = found[query.offset : query.offset + query.limit], _words(request, "select")
    return [selected(describe(each, thread.run), names) for each in page]


@router.get(ONE)
def get(request: Request, thread_id: UUID, run_id: UUID) -> Object:
    thread = threads.find(request.auth, thread_id)
    return describe(running.find(thread, run_id), thread.run)


@router.get(f"{ONE}/join")
def join(request: Request, thread_id: UUID, run_id: UUID) -> HttpResponseBase:
    _require_room(request)
    return _result(request, running.find(threads.find(request.auth, thread_id), run_id), False)


@router.get(f"{ONE}/stream")
def join_stream(
    request: Request, thread_id: UUID, run_id: UUID, cancel_on_disconnect: bool = False
) -> HttpResponseBase:
    """From its first event, or else from the one after `Last-Event-ID`."""
    _require_room(request)
    found = running.find(threads.find(request.auth, thread_id), run_id)
    modes = modes_in(asked) if (asked := _words(request, "stream_mode")) else None
    return _events(request, found, cancel_on_disconnect, modes, _last_seen(request) or Place())


@router.post(f"{ONE}/cancel")
def cancel(
    request: Request, thread_id: UUID, run_id: UUID, wait: bool = False, action: str = "interrupt"
) -> HttpResponseBase:
    if action != "interrupt":
        raise left_out(f"action={action}")
    if wait:
        _require_room(request)
    running.cancel(request.auth, thread_id, run_id)
    if not wait:
        return HttpResponse(status=202)
    return _result(request, ThreadRun.objects.get(pk=run_id), False)


@router.get("/threads/{thread_id}/stream")
def join_thread(request: Request, thread_id: UUID) -> HttpResponseBase:
    """All of its runs from now on, also those that a reviewer sets going. It has no end."""
    _require_room(request)
    modes = {*_words(request, "stream_mode"), *_words(request, "stream_modes")} or {"run_modes"}
    if unknown := modes - THREAD_MODES:
        raise left_out(*(f"stream_mode={each}" for each in sorted(unknown)[:10]))
    with transaction.atomic():
        thread = threads.lock(request.auth, thread_id)
        after = _last_seen(request) or start_of_news(thread)
    wanted = None if "run_modes" in modes else ()
    follower = Follower(request.caller_again, thread_id, after=after, modes=wanted)
    query = urlencode({"stream_mode": sorted(modes), "after": str(after)}, doseq=True)
    return Waiting(request, follower).as_events(f"/threads/{thread_id}/stream?{query}")


def _result(request: Request, thread_run: ThreadRun, cancels: bool) -> HttpResponseBase:
    waiting = _waiting(request, thread_run, cancels, only_result=True)
    return _named(waiting.as_result(f"{_path(thread_run)}/join"), thread_run)


def _events(
    request: Request, thread_run: ThreadRun, cancels: bool, modes: list[str] | None, after: Place
) -> HttpResponseBase:
    waiting = _waiting(request, thread_run, cancels, modes=modes, after=after)
    query = f"?{urlencode({'stream_mode': modes}, doseq=True)}" if modes else ""
    return _named(waiting.as_events(f"{_path(thread_run)}/stream{query}"), thread_run)


def _waiting(request: Request, thread_run: ThreadRun, cancels: bool, **how: Any) -> Waiting:
    ids = thread_run.thread_id, thread_run.pk

    def cancel_in_passing() -> None:
        with contextlib.suppress(Refused), audit.via("api"):
            if caller := request.caller_again():
                running.cancel(caller, *ids, in_passing=True)

    goes_on = request.headers.get(WAIT_HEADER, "").lower() == "review"
    follower = Follower(request.caller_again, *ids, waits_for_review=goes_on, **how)
    return Waiting(request, follower, cancel_in_passing if cancels else None)


def _require_room(request: Request) -> None:
    if request.auth.user and not request.auth.is_node:
        long_poll.require_room_for(request.auth.user)


def _path(thread_run: ThreadRun) -> str:
    """Without our prefix, which clients have in their address."""
    return f"/threads/{thread_run.thread_id}/runs/{thread_run.pk}"


def _named(response: HttpResponseBase, thread_run: ThreadRun) -> HttpResponseBase:
    response["Content-Location"] = _path(thread_run)
    return response


def _words(request: Request, name: str) -> list[str]:
    """A list in a query. Clients repeat its name, join it with commas, or send JSON."""
    return re.findall(r"[\w-]+", " ".join(request.GET.getlist(name)))


def _last_seen(request: Request) -> Place | None:
    if not (text := request.headers.get("Last-Event-ID") or request.GET.get("after")):
        return None
    if text in ("-", "-1"):
        return Place()
    if not (found := re.fullmatch(r"([0-9]{1,18})-(-?[0-9]{1,9})", text)):
        raise Invalid(_("Last-Event-ID must be the id of an event, or -1 for the start."))
    return Place(int(found[1]), int(found[2]))
