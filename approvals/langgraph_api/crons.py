"""The routes for crons, which the desk calls schedules."""

import contextlib
from collections.abc import Iterator
from typing import Literal
from uuid import UUID

from django.http import HttpResponse
from ninja import Router

from approvals.api.requests import Moment, json_object
from approvals.langgraph_api.bodies import Id, Listing, Object, as_json, no_content
from approvals.langgraph_api.requests import Request
from approvals.langgraph_api.run_bodies import RunSettings
from approvals.models import Schedule
from approvals.threads import assistants, metadata, schedules
from approvals.users.accounts import name_of
from workflows.errors import Invalid, Problem
from workflows.lib.secret_values import masked

router = Router()

# A schedule's name for each field of a body, and for each that is among its `options`.
FIELDS = {"schedule": "cron", "timezone": "time_zone", "end_time": "ends_at"} | {
    name: name for name in ("input", "config", "context", "metadata", "enabled")
}
OPTIONS = {
    "stream_mode": "modes",
    "stream_subgraphs": "with_subgraphs",
    "multitask_strategy": "strategy",
}


class Change(RunSettings):
    schedule: str = ""
    timezone: str = "UTC"
    end_time: Moment | None = None
    enabled: bool = True
    on_run_completed: Literal["delete", "keep"] = "delete"

    def fields(self, options: Object) -> Object:
        """The fields that were given, with `options` as this changes those."""
        given = self.model_dump(exclude_unset=True)
        options = options | {ours: given[name] for name, ours in OPTIONS.items() if name in given}
        if "on_run_completed" in given:
            options["temporary"] = self.on_run_completed == "delete"
        named = {ours: given[name] for name, ours in FIELDS.items() if name in given}
        return named | {"options": options}


class NewCron(Change):
    assistant_id: str
    schedule: str


class Search(Listing):
    assistant_id: str = ""
    thread_id: Id | None = None
    enabled: bool | None = None
    sort_by: Literal[
        "cron_id",
        "assistant_id",
        "thread_id",
        "created_at",
        "updated_at",
        "next_run_date",
        "end_time",
    ] = "created_at"


EVERY = Search()


def describe(schedule: Schedule) -> Object:
    assistant_id = schedules.assistant_of(schedule).pk
    settings = masked({"config": schedule.config or {}, "context": schedule.context or {}})
    afterwards = "delete" if schedule.options.get("temporary") else "keep"
    return {
        "cron_id": schedule.pk,
        "assistant_id": assistant_id,
        "thread_id": schedule.thread_id,
        "user_id": name_of(schedule.owner),
        "schedule": schedule.cron,
        "timezone": schedule.time_zone,
        "payload": {"assistant_id": assistant_id, "input": schedule.input, **settings},
        "metadata": schedule.metadata,
        "enabled": schedule.enabled,
        "on_run_completed": None if schedule.thread_id else afterwards,
        "next_run_date": schedule.next_at,
        "end_time": schedule.ends_at,
        "created_at": schedule.created_at,
        "updated_at": schedule.updated_at,
    }


def _found(request: Request, search: Search) -> list[Object]:
    found = schedules.visible(request.auth.user) if request.auth.user else Schedule.objects.none()
    wanted = search.model_dump(include={"thread_id", "enabled"}, exclude_none=True)
    rows = [describe(each) for each in found.filter(**wanted).select_related("assistant")]
    if search.assistant_id:
        chosen = assistants.find(request.auth, search.assistant_id)
        rows = [row for row in rows if row["assistant_id"] == chosen.pk]
    return [row for row in rows if metadata.matches(row["metadata"], search.metadata)]


@contextlib.contextmanager
def _in_their_names() -> Iterator[None]:
    try:
        yield
    except schedules.BadTiming as error:
        theirs = {ours: name for name, ours in FIELDS.items()}
        faults = (Problem((theirs[str(each.path[0])],), each.message) for each in error.problems)
        raise Invalid(list(faults)) from None


@_in_their_names()
def _create(request: Request, body: NewCron, thread_id: UUID | None) -> Object:
    assistant = assistants.find(request.auth, body.assistant_id)
    draft = Schedule(
        workflow=assistant.workflow,
        assistant=assistant if assistants.is_saved(assistant) else None,
        thread_id=thread_id,
        **{"input": {}} | body.fields({"temporary": True}),
    )
    return describe(schedules.create(request.auth.account(), draft))


@router.post("/runs/crons")
def create(request: Request, body: NewCron) -> Object:
    return _create(request, body, None)


@router.post("/threads/{thread_id}/runs/crons")
def create_for_thread(request: Request, thread_id: UUID, body: NewCron) -> Object:
    return _create(request, body, thread_id)


@router.post("/runs/crons/search")
def search(request: Request, body: Search = EVERY) -> HttpResponse:
    return body.sorted_page(_found(request, body), body.sort_by)


@router.post("/runs/crons/count")
def count(request: Request, body: Search = EVERY) -> HttpResponse:
    return as_json(len(_found(request, body)))


@router.patch("/runs/crons/{cron_id}")
def change(request: Request, cron_id: UUID, body: Change) -> Object:
    had = schedules.find(user := request.auth.account(), cron_id)
    fields = body.fields(had.options) | {"metadata": had.metadata | body.metadata}
    if json_object(request).get("end_time", "") is None:
        fields["ends_at"] = None
    with _in_their_names():
        return describe(schedules.change(user, cron_id, fields))


@router.delete("/runs/crons/{cron_id}")
def delete(request: Request, cron_id: UUID) -> HttpResponse:
    schedules.delete(request.auth.account(), cron_id)
    return no_content()
