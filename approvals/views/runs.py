"""The list of runs, one run, and what can be done to it."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from approvals.inbox.decide import MAX_COMMENT_LENGTH
from approvals.inbox.shared_reads import alone
from approvals.live.regions.runs import ATTENTION, filtered_runs, may_chat, offers_for, shown_run
from approvals.runs import actions as run_actions
from approvals.users.roles import roles_of
from approvals.views.base import (
    Request,
    by_script,
    go_to,
    page,
    post_only_page,
    show_again,
    typed_text,
)
from workflows.errors import Conflict, Invalid, TooLarge
from workflows.graphs import registry
from workflows.models import Run


@page
@require_safe
def run_list(request: Request) -> HttpResponse:
    filtered_runs(request.user, request.GET)  # Refuses a filter that means nothing.
    status, workflow = request.GET.get("status", ""), request.GET.get("workflow", "")
    context = {
        "section": "attention" if status == ATTENTION else "runs",
        "q": request.GET.get("q", ""),
        "status": status,
        "statuses": Run.Status.choices,
        "workflow": workflow,
        "workflows": sorted({*registry.workflows(), *registry.failures(), workflow} - {""}),
    }
    return render(request, "hitl/runs/runs.html", context)


@page
@require_safe
def run_detail(request: Request, run_id: UUID) -> HttpResponse:
    return _show(request, run_id)


@post_only_page
def cancel(request: Request, run_id: UUID) -> HttpResponse:
    run_actions.get_run(request.user, run_id)
    try:
        run_actions.cancel(request.user, run_id, reason_from(request))
    except (Conflict, Invalid) as error:
        reason = request.POST.get("reason", "")
        response = _show(request, run_id, cancel_error=str(error), reason=reason)
        return show_again(request, response, "cancel-run", error.status)
    return go_to(request, reverse("hitl:run", args=[run_id]))


@post_only_page
def send_message(request: Request, run_id: UUID) -> HttpResponse:
    run_actions.get_run(request.user, run_id)
    try:
        _send_once(request, run_id)
    except (Conflict, Invalid, TooLarge) as error:
        draft = request.POST.get("message", "")
        response = _show(request, run_id, message_error=str(error), draft=draft)
        return show_again(request, response, "next-message", error.status)
    if not by_script(request):
        return redirect("hitl:run", run_id)
    return show_again(request, _show(request, run_id), "next-message", 200)


@transaction.atomic
def _send_once(request: Request, run_id: UUID) -> None:
    """A form names the turn that it follows, so sending it twice adds one message."""
    if not (text := typed_text(request, "message")):
        raise Invalid(_("Write a message."))
    turn = Run.objects.lock(run_id).turn
    # After the service's own checks, whose refusals say more. Raising undoes its work.
    run_actions.send_message(
        request.user, run_id, {"messages": [{"role": "user", "content": text}]}
    )
    if request.POST.get("turn") != str(turn):
        raise Conflict(_("The conversation has moved on. Read it, and send this again if need be."))


@post_only_page
def retry(request: Request, run_id: UUID) -> HttpResponse:
    run_actions.retry(request.user, run_id)
    return go_to(request, reverse("hitl:run", args=[run_id]))


@post_only_page
def ask_again(request: Request, run_id: UUID) -> HttpResponse:
    run_actions.ask_again(request.user, run_id)
    return go_to(request, reverse("hitl:run", args=[run_id]))


def reason_from(request: Request) -> str:
    if not (reason := typed_text(request, "reason")):
        raise Invalid(_("Say why you are cancelling this run."))
    if len(reason) > MAX_COMMENT_LENGTH:
        raise Invalid(_("A reason is at most %(most)d characters.") % {"most": MAX_COMMENT_LENGTH})
    return reason


def _show(request: Request, run_id: UUID, **posted: Any) -> HttpResponse:
    """The page and its regions share one reading of the run, whose state may be large."""
    return alone(lambda: _draw(request, run_id, posted))


def _draw(request: Request, run_id: UUID, posted: dict[str, Any]) -> HttpResponse:
    run = shown_run(request.user, run_id)
    context = {
        "run": run,
        "offers": offers_for(request.user, run),
        "may_chat": may_chat(request.user, run),
        # These forms are drawn hidden, in case the run fails while the page is open.
        "may_need_retry": roles_of(request.user).is_admin and run.status not in Run.ENDED,
    }
    return render(request, "hitl/runs/run.html", context | posted)
