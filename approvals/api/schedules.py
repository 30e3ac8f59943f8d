"""Runs that start at set times."""

from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import Field
from typing_extensions import TypedDict

from approvals.api.requests import Fields, Moment, Request, WorkflowQuery
from approvals.models import Schedule
from approvals.threads import schedules
from approvals.users.accounts import name_of
from workflows.lib.secret_values import masked

router = Router(tags=["schedules"])


class ScheduleOut(TypedDict):
    id: UUID
    name: str
    owner: str
    workflow: str
    cron: str
    time_zone: str
    input: Any
    context: dict[str, Any] | None
    config: dict[str, Any] | None
    enabled: bool
    ends_at: datetime | None
    next_at: datetime | None
    last_at: datetime | None
    last_run: UUID | None
    last_error: str | None


class ScheduleList(TypedDict):
    items: list[ScheduleOut]
    count: int


class ScheduleChange(Fields):
    name: str = ""
    cron: str = Field("", description="Minute, hour, day, month and weekday.")
    time_zone: str = "UTC"
    input: Any = None
    context: dict[str, Any] | None = None
    config: dict[str, Any] | None = None
    enabled: bool = True
    ends_at: Moment | None = None


class NewSchedule(ScheduleChange):
    workflow: str
    cron: str = Field(description="Minute, hour, day, month and weekday.")
    input: Any


def describe(schedule: Schedule) -> ScheduleOut:
    return ScheduleOut(
        id=schedule.pk,
        name=schedule.name,
        owner=name_of(schedule.owner),
        workflow=schedule.workflow,
        cron=schedule.cron,
        time_zone=schedule.time_zone,
        input=schedule.input,
        context=masked(schedule.context),
        config=masked(schedule.config),
        enabled=schedule.enabled,
        ends_at=schedule.ends_at,
        next_at=schedule.next_at,
        last_at=schedule.last_at,
        last_run=schedule.last_run_id,
        last_error=schedule.last_error or None,
    )


@router.get("/schedules", response=ScheduleList)
def list_schedules(request: Request, query: Query[WorkflowQuery]) -> ScheduleList:
    """The caller's own, newest first. Admins and auditors get all."""
    found = schedules.visible(request.auth).filter(**query.filters())
    return ScheduleList(items=list(map(describe, query.page(found))), count=found.count())


@router.post("/schedules", response={201: ScheduleOut})
def create_schedule(request: Request, body: NewSchedule) -> Status[ScheduleOut]:
    """Its runs are the caller's."""
    return Status(201, describe(schedules.create(request.auth, Schedule(**body.model_dump()))))


@router.get("/schedules/{uuid:schedule_id}", response=ScheduleOut)
def get_schedule(request: Request, schedule_id: UUID) -> ScheduleOut:
    return describe(schedules.find(request.auth, schedule_id))


@router.patch("/schedules/{uuid:schedule_id}", response=ScheduleOut)
def change_schedule(request: Request, schedule_id: UUID, body: ScheduleChange) -> ScheduleOut:
    """Changes only the fields that are given."""
    fields = body.model_dump(exclude_unset=True)
    return describe(schedules.change(request.auth, schedule_id, fields))


@router.delete("/schedules/{uuid:schedule_id}", response=ScheduleOut)
def delete_schedule(request: Request, schedule_id: UUID) -> ScheduleOut:
    """Answers with the schedule as it was. Its runs stay."""
    return describe(schedules.delete(request.auth, schedule_id))
