"""The regions around every page."""

from django.contrib.auth.models import User

from approvals.live.lists import capped_count
from approvals.live.regions import Content, region
from approvals.live.rounds import shared
from approvals.models import Approval
from approvals.people import Roles, roles_of
from approvals.runs import visible_runs
from approvals.topics import INBOX
from workflows.live import RUNS
from workflows.models import Heartbeat


@region("nav", is_list=True)
def nav(user: User, section: str) -> Content:
    roles = roles_of(user)
    context = {
        **shared(("nav", roles), lambda: _counts(roles)),
        "section": section,
        "may_start": roles.may_start,
        "sees_imports": roles.may_start or roles.reads_everything,
    }
    return Content(context, [INBOX, RUNS], look=roles)


@region("workers", is_list=True)
def workers(user: User, argument: str) -> Content:
    alive = shared("workers", lambda: Heartbeat.objects.alive().exists())
    return Content({"alive": alive}, [RUNS], rest_seconds=2, look=alive)


def _counts(roles: Roles) -> dict[str, str]:
    return {
        "pending": capped_count(Approval.objects.visible_to(roles).pending()),
        "stuck": capped_count(visible_runs(roles).needing_attention()),
    }
