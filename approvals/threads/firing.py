"""Starts the runs of the schedules that are due."""

import logging
from uuid import UUID

from django.db import transaction

from approvals.models import Schedule
from approvals.threads import running, threads
from approvals.threads.callers import Caller
from approvals.threads.schedules import assistant_of, record, set_next_time
from workflows import periodic
from workflows.db import clock, commits
from workflows.db.threads import UNREACHABLE
from workflows.errors import Refused
from workflows.lib.redaction import redact
from workflows.lib.values import column_text

logger = logging.getLogger(__name__)


@periodic.every(seconds=1)
def start_due_runs() -> None:
    """A firing and its schedule's next time share a commit, so no time starts two runs or none."""
    due = Schedule.objects.filter(next_at__lte=clock.now())
    for schedule_id in list(due.order_by("next_at").values_list("pk", flat=True)):
        with commits.leased("start"):
            if schedule := due.select_for_update(skip_locked=True).filter(pk=schedule_id).first():
                _fire(schedule)


def _fire(schedule: Schedule) -> None:
    schedule.last_at, schedule.last_error = clock.now(), ""
    try:
        with transaction.atomic():
            schedule.last_run_id = _start(schedule)
    except UNREACHABLE:
        raise
    except Exception as error:
        # One schedule's fault must not hold up the others, nor be tried again each second.
        logger.warning("schedule=%s started nothing", schedule.pk, exc_info=_unless_refusal(error))
        schedule.last_error = column_text(redact(str(error) or repr(error)), 2000)
        record("schedule.failed", None, schedule, reason=schedule.last_error)
    else:
        record("schedule.fired", None, schedule, schedule.last_run_id)
    set_next_time(schedule)
    schedule.save()


def _unless_refusal(error: Exception) -> Exception | None:
    return None if isinstance(error, Refused) else error


def _start(schedule: Schedule) -> UUID:
    owner, options = Caller(schedule.owner), dict(schedule.options)
    owner.account()
    about = schedule.metadata | {"cron_id": str(schedule.pk)}
    is_temporary = options.pop("temporary", False)
    thread_id = (
        schedule.thread_id or threads.create(owner, None, about, is_temporary=is_temporary).pk
    )
    running.give_input(
        owner,
        thread_id,
        assistant_of(schedule),
        running.Options(about, **options),
        schedule.input,
        schedule.config,
        schedule.context,
    )
    return thread_id
