"""The overview page."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals.display import charts
from approvals.inbox.statistics import Overview
from approvals.models import Approval
from approvals.views.base import Request, page

PERIODS = {"7": 7, "30": 30, "90": 90}


@require_safe
@page
def overview(request: Request) -> HttpResponse:
    days = PERIODS.get(request.GET.get("days", ""), 30)
    found = Overview(Approval.objects.visible_to(request.user), days)
    context = {
        "days": days,
        "periods": PERIODS.values(),
        "overview": found,
        "total": found.total,
        "rate": charts.rate(found.total),
        "outcomes": charts.OUTCOME_NAMES.items(),
        "daily": charts.daily(found.days),
        "ages": charts.ages(found.ages),
        "workflows": charts.by_workflow(found.workflows),
    }
    return render(request, "hitl/overview/page.html", context)
