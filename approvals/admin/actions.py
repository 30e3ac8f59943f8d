"""Retry, ask again and cancel: confirmed first, then done and reported run by run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from approvals.admin.base import run_link
from approvals.runs import actions as run_actions
from approvals.views.base import Request
from approvals.views.runs import reason_from
from workflows.errors import Invalid, Refused
from workflows.models import Run

MOST_AT_ONCE = 200


@dataclass(frozen=True)
class RunAction:
    name: str
    label: Any
    explanation: Any
    done: Any
    statuses: tuple[str, ...]
    service: Callable[..., Run]
    needs_reason: bool = False

    def as_action(self) -> Any:
        def action(model_admin: Any, request: Request, chosen: QuerySet[Run]) -> Any:
            return self.respond(model_admin, request, list(chosen[: MOST_AT_ONCE + 1]))

        action.__name__ = self.name
        return admin.action(description=self.label, permissions=["act"])(action)

    def respond(self, model_admin: Any, request: Request, chosen: list[Run]) -> HttpResponse | None:
        if len(chosen) > MOST_AT_ONCE:
            too_many = _("Choose at most %(most)d runs at a time. Nothing was changed.")
            messages.error(request, too_many % {"most": MOST_AT_ONCE})
            return None
        error = ""
        if "confirmed" in request.POST:
            try:
                reason = [reason_from(request)] if self.needs_reason else []
            except Invalid as refusal:
                error = str(refusal)
            else:
                for run in chosen:
                    self._apply(request, run.pk, str(run), reason)
                return None
        context = model_admin.admin_site.each_context(request) | {
            "title": self.label,
            "opts": model_admin.opts,
            "action": self,
            "runs": chosen,
            "error": error,
        }
        return render(
            request, "admin/hitl/confirm_action.html", context, status=422 if error else 200
        )

    def _apply(self, request: Request, run_id: UUID, title: str, reason: list[str]) -> None:
        try:
            self.service(request.user, run_id, *reason)
        except Refused as refusal:
            words = format_html("{}: {} {}", run_link(run_id, title), _("Not changed."), refusal)
            messages.warning(request, words)
        else:
            messages.success(request, format_html("{}: {}", run_link(run_id, title), self.done))


RUN_ACTIONS = (
    RunAction(
        "retry",
        _("Retry"),
        _("Each run goes on from its last checkpoint, with the answers already given."),
        _("Queued to go on."),
        Run.STUCK,
        run_actions.retry,
    ),
    RunAction(
        "ask_again",
        _("Ask again"),
        _("Each run's latest answers are voided, and their questions go back to the inbox."),
        _("Queued to ask again."),
        Run.STUCK,
        run_actions.ask_again,
    ),
    RunAction(
        "cancel",
        _("Cancel"),
        _("Each run stops for good, and its questions are withdrawn. No step is undone."),
        _("Cancelled."),
        tuple(status for status in Run.Status if status not in Run.ENDED),
        run_actions.cancel,
        needs_reason=True,
    ),
)
