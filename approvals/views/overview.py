"""The overview page."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals.display import charts
from approvals.inbox.breakdowns import Breakdowns, unreviewed
from approvals.inbox.statistics import Overview
from approvals.models import Approval
from approvals.users.roles import roles_of
from approvals.views.base import Request, page
from workflows.models import Run

PERIODS = {"7": 7, "30": 30, "90": 90}


@require_safe
@page
def overview(request: Request) -> HttpResponse:
    days = PERIODS.get(request.GET.get("days", ""), 30)
    found = Overview(items := Approval.objects.visible_to(request.user), days)
    more = Breakdowns(items, found.start)
    context = {
        "days": days,
        "periods": PERIODS.values(),
        "overview": found,
        "total": found.total,
        "rate": charts.rate(found.total),
        "outcomes": charts.OUTCOME_NAMES.items(),
        "daily": charts.daily(found.days),
        "ages": charts.ages(found.ages),
        "money": sorted(more.money.items()),
        "reasons": more.reasons.most_common(),
        "reviewers": sorted(more.reviewers.items(), key=lambda each: -each[1].decided),
        "stages": sorted(more.stages.items()),
        # Others see only the runs that have asked them something.
        "runs": roles_of(request.user).reads_everything
        and unreviewed(Run.objects.all(), found.start),
        "workflows": charts.by_workflow(found.workflows),
    }
    return render(request, "hitl/overview/page.html", context)
