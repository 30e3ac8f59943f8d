"""The queue, the open item beside it, and the decided items."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import select_template
from django.views.decorators.http import require_safe

from approvals.models import Approval
from approvals.people import roles_of
from approvals.secrecy import question_for
from approvals.services import get_approval, may_decide
from approvals.views.offers import offers_of
from approvals.views.pages import Request, by_script, page


@page
@require_safe
def home(request: Request) -> HttpResponse:
    roles = roles_of(request.user)
    only_asks = roles.is_requester and not roles.reads_everything
    if only_asks and not Approval.objects.routed_to(request.user).pending().exists():
        return redirect("runs")
    return redirect("inbox")


@page
@require_safe
def inbox(request: Request) -> HttpResponse:
    return render(request, "approvals/inbox.html")


@page
@require_safe
def item(request: Request, approval_id: UUID) -> HttpResponse:
    return show_item(request, get_approval(request.user, approval_id))


@page
@require_safe
def decided(request: Request) -> HttpResponse:
    return render(request, "approvals/decided.html")


def show_item(request: Request, approval: Approval, **posted: Any) -> HttpResponse:
    """`posted` is a form to show again. It is shown on a closed item too, to keep its text."""
    question = question_for(request.user, approval)
    context = {
        "approval": approval,
        "question": question,
        "body_template": [f"approvals/kinds/{question.kind}.html", "approvals/parts.html"],
    }
    if posted or (approval.is_pending and may_decide(request.user, approval)):
        names = [f"approvals/actions/{question.kind}.html", "approvals/actions.html"]
        context |= {"actions_template": select_template(names), "offers": offers_of(question)}
    template = "approvals/pane.html" if by_script(request) else "approvals/inbox.html"
    return render(request, template, context | posted)
