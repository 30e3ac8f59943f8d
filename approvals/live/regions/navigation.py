"""The regions around every page."""

from approvals.display.pagination import MOST_COUNTED, capped_count, count_up_to, shown_count
from approvals.inbox.events import INBOX
from approvals.inbox.shared_reads import shared
from approvals.live.registry import Content, region
from approvals.models import Approval
from approvals.orders.records import order_workflows
from approvals.runs.actions import visible_runs
from approvals.users.roles import Roles, roles_of
from workflows.db import disk
from workflows.db.user_model import User
from workflows.models import Heartbeat
from workflows.pubsub import RUNS


@region("nav", is_list=True)
def nav(user: User, section: str) -> Content:
    roles = roles_of(user)
    context = {
        **shared(("nav", roles), lambda: _counts(roles)),
        "section": section,
        "has_orders": roles_of(user).reads_rules and bool(order_workflows()),
        "may_start": roles.may_start,
        "sees_imports": roles.may_start or roles.reads_everything,
    }
    return Content(context, [INBOX, RUNS], look=roles)


@region("workers", is_list=True)
def workers(user: User, argument: str) -> Content:
    signs = Heartbeat.objects.alive().values_list("disk", flat=True)
    alive, is_full = shared("workers", lambda: (bool(signs), bool(disk.shortage(signs))))
    context = {"alive": alive, "disk_is_full": is_full}
    return Content(context, [RUNS], rest_seconds=2, look=(alive, is_full))


def _counts(roles: Roles) -> dict[str, str]:
    stuck = [
        visible_runs(roles).needing_attention(),
        Approval.objects.visible_to(roles).in_trouble(),
    ]
    return {
        "pending": capped_count(
            Approval.objects.listed_for(roles).pending().snoozed_by(roles, snoozed=False)
        ),
        "stuck": shown_count(sum(count_up_to(each, MOST_COUNTED + 1) for each in stuck)),
    }
