"""The regions around every page."""

from django.contrib.auth.models import User

from approvals.live.lists import capped_count
from approvals.live.regions import Content, region
from approvals.models import Approval
from approvals.people import roles_of
from approvals.runs import visible_runs
from approvals.topics import INBOX
from workflows.live import RUNS
from workflows.models import Heartbeat


@region("nav")
def nav(user: User, section: str) -> Content:
    context = {
        "section": section,
        "pending": capped_count(Approval.objects.visible_to(user).pending()),
        "stuck": capped_count(visible_runs(user).needing_attention()),
        "may_start": roles_of(user).may_start,
        "sees_imports": roles_of(user).may_start or roles_of(user).reads_everything,
    }
    return Content(context, [INBOX, RUNS])


@region("workers")
def workers(user: User, argument: str) -> Content:
    return Content({"alive": Heartbeat.objects.alive().exists()}, [RUNS], rest_seconds=2)
