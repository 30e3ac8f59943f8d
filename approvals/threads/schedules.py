"""Saving schedules, and who may see and change them."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals import audit
from approvals.models import Assistant, Schedule
from approvals.threads import assistants, metadata, running, threads
from approvals.threads.callers import Caller
from approvals.users.accounts import name_of
from approvals.users.roles import roles_of
from workflows.db import clock
from workflows.db.user_model import User
from workflows.errors import Forbidden, Invalid, NotFound, Problem
from workflows.graphs import registry
from workflows.lib.values import column_text, same
from workflows.runs import start

CRON_FIELDS = 5
LONGEST = 200
TIMING = {"cron", "time_zone", "ends_at", "enabled"}


class BadTiming(Invalid):
    """Its problems are with the schedule's own fields, and not with what it starts."""


def visible(user: User) -> QuerySet[Schedule]:
    every = Schedule.objects.select_related("owner")
    return every if roles_of(user).reads_everything else every.filter(owner=user)


def find(user: User, schedule_id: UUID) -> Schedule:
    if found := visible(user).filter(pk=schedule_id).first():
        return found
    raise NotFound(_("There is no such schedule, or you may not see it."))


def may_stop(user: User, schedule: Schedule) -> bool:
    return schedule.owner_id == user.pk or roles_of(user).is_admin


@transaction.atomic
def create(user: User, schedule: Schedule) -> Schedule:
    schedule.owner = Caller(user).account()
    _check(schedule)
    return _save(user, schedule)


@transaction.atomic
def change(user: User, schedule_id: UUID, fields: dict[str, Any]) -> Schedule:
    """An admin can switch anyone's off or on, but not choose what runs in another's name."""
    schedule = _lock(user, schedule_id)
    changed = {name for name, value in fields.items() if not _is(schedule, name, value)}
    if changed - {"enabled"} and schedule.owner_id != user.pk:
        raise Forbidden(_("Only its owner can change what a schedule starts, and when."))
    if not changed:
        return schedule
    for name in changed:
        setattr(schedule, name, fields[name])
    # One that can no longer start anything can still be switched off.
    if schedule.enabled or changed != {"enabled"}:
        _check(schedule)
    return _save(user, schedule, is_timed_anew=bool(changed & TIMING))


@transaction.atomic
def delete(user: User, schedule_id: UUID) -> Schedule:
    schedule = _lock(user, schedule_id)
    Schedule.objects.filter(pk=schedule_id).delete()
    record("schedule.deleted", user, schedule)
    return schedule


def times_after(schedule: Schedule, moment: datetime) -> Iterator[datetime]:
    for local in CronSim(schedule.cron, moment.astimezone(ZoneInfo(schedule.time_zone))):
        if schedule.ends_at and local > schedule.ends_at:
            return
        # In the hour that the end of summer time repeats, the first may already be past.
        if (due := local.astimezone(UTC)) > moment:
            yield due


def _is(schedule: Schedule, name: str, value: Any) -> bool:
    had = getattr(schedule, name)
    return had == value if isinstance(had, datetime) else same(had, value)


def _lock(user: User, schedule_id: UUID) -> Schedule:
    Schedule.objects.select_for_update().filter(pk=schedule_id).first()
    if not may_stop(user, schedule := find(user, schedule_id)):
        raise Forbidden(_("Only its owner and admins can change this schedule."))
    return schedule


def _check(schedule: Schedule) -> None:
    if faults := list(_faults(schedule)):
        raise BadTiming(faults)
    metadata.checked(schedule.metadata)
    assistant, workflow = assistant_of(schedule), schedule.workflow
    config, context = assistants.settings_for(assistant, schedule.config, schedule.context)
    if not schedule.thread_id:
        start.check_start(workflow, schedule.input, context=context, config=config)
        return
    owner = Caller(schedule.owner)
    running.require_owner(owner, thread := threads.find(owner, schedule.thread_id))
    running.require_same_place(thread, assistant, "")
    if thread.is_adopted or running.takes_one_input(workflow):
        raise Invalid(_("This thread takes no further input, so it cannot have a schedule."))
    registry.get(workflow).inputs.check(schedule.input, is_first=not thread.run)
    start.check_settings(workflow, context, config)


def _faults(schedule: Schedule) -> Iterator[Problem]:
    for name in ("name", "cron"):
        if column_text(getattr(schedule, name), LONGEST) != getattr(schedule, name):
            yield Problem(
                (name,), _("This is at most %(most)d characters of text.") % {"most": LONGEST}
            )
            return
    if schedule.time_zone not in available_timezones():
        yield Problem(("time_zone",), _("Give a time zone's name, such as Europe/London."))
        return
    if len(schedule.cron.split()) != CRON_FIELDS:
        message = _("Give five fields: minute, hour, day, month and weekday, as in 0 9 * * 1-5.")
        yield Problem(("cron",), message)
        return
    try:
        has_time = next(times_after(schedule, clock.now()), None) is not None
    except CronSimError as error:
        yield Problem(("cron",), _("One of its fields is impossible (%(why)s).") % {"why": error})
    else:
        if schedule.enabled and not has_time:
            yield Problem(("cron",), _("No time that is still to come, before its end, fits this."))


def _save(user: User, schedule: Schedule, *, is_timed_anew: bool = True) -> Schedule:
    schedule.updated_at = clock.now()
    if is_timed_anew:
        set_next_time(schedule)
    schedule.save()
    record("schedule.saved", user, schedule)
    return schedule


def set_next_time(schedule: Schedule) -> None:
    """From now, so that all the times that were missed while no worker ran make one run."""
    schedule.next_at = next(times_after(schedule, clock.now()), None) if schedule.enabled else None


def assistant_of(schedule: Schedule) -> Assistant:
    return schedule.assistant or assistants.of_workflow(schedule.workflow)


def record(
    event: str, actor: User | None, schedule: Schedule, run_id: UUID | None = None, **more: Any
) -> None:
    names = ("name", "cron", "time_zone", "enabled", "ends_at")
    about = {"schedule": schedule.pk} | {name: getattr(schedule, name) for name in names}
    about |= {"owner": name_of(schedule.owner), **more}
    audit.record(event, actor, workflow=schedule.workflow, run_id=run_id, data=about)
