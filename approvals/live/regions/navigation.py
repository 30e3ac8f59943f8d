"""The regions around every page."""

from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _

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


class Link(NamedTuple):
    section: str
    words: Any
    icon: str
    route: str
    query: str = ""


INBOX_LINK = Link("inbox", _("Inbox"), "inbox", "hitl:inbox")
DECIDED = Link("decided", _("Decided"), "list-checks", "hitl:decided")
ATTENTION = Link(
    "attention", _("Needs attention"), "triangle-alert", "hitl:runs", "?status=attention"
)
DEPUTIES = Link("deputies", _("Deputies"), "users", "hitl:deputies")
ALL_RUNS = Link("runs", _("Runs"), "activity", "hitl:runs")
START = Link("start", _("Start a run"), "play", "hitl:workflows")
IMPORTS = Link("imports", _("Imports"), "upload", "hitl:imports")
SCHEDULES = Link("schedules", _("Schedules"), "clock", "hitl:schedules")
POLICIES = Link("policies", _("Policies"), "flag", "hitl:policies")
ORDER_RULES = Link("order-rules", _("Order rules"), "list-filter", "hitl:order-rules")
FORMS = Link("forms", _("Forms"), "pencil", "hitl:forms")
OVERVIEW = Link("overview", _("Overview"), "chart-column", "hitl:overview")
AUDIT = Link("audit", _("Audit"), "scroll-text", "hitl:audit")
ERASE = Link("erase", _("Erase data"), "circle-slash", "hitl:erase")


@region("nav", is_list=True)
def nav(user: User, section: str) -> Content:
    roles = roles_of(user)
    counts = shared(("nav", roles), lambda: _counts(roles))
    first = [INBOX_LINK, DECIDED, *[ATTENTION] * bool(counts["stuck"] or section == "attention")]
    groups = [{"links": first}, *_groups_for(roles, section)]
    return Content({**counts, "section": section, "groups": groups}, [INBOX, RUNS], look=roles)


def _groups_for(roles: Roles, section: str) -> list[dict[str, Any]]:
    """What a role adds has a heading. What everyone has, and seldom needs, is folded away."""
    has_runs = roles.may_start or roles.reads_everything
    has_orders = roles.reads_rules and bool(order_workflows())
    by_title = {
        _("Workflows"): [ALL_RUNS, *[START] * roles.may_start, IMPORTS, SCHEDULES] * has_runs,
        _("Rules"): [POLICIES, *[ORDER_RULES] * has_orders, FORMS] * roles.reads_rules,
        _("Oversight"): [OVERVIEW, AUDIT, *[ERASE] * roles.is_admin] * roles.reads_everything,
    }
    shown = [link for links in by_title.values() for link in links]
    rest = [link for link in (ALL_RUNS, OVERVIEW, DEPUTIES) if link not in shown]
    is_current = any(link.section == section for link in rest)
    return [
        *({"title": title, "links": links} for title, links in by_title.items() if links),
        {"title": _("More"), "links": rest, "is_folded": True, "is_current": is_current},
    ]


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
