"""Choosing a workflow, and starting a run of it."""

from datetime import datetime

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from approvals.forms.start import StartForm
from approvals.runs import actions as run_actions
from approvals.users import accounts
from approvals.users.roles import roles_of
from approvals.views.base import Request, go_to, page, show_again, typed_text
from workflows.db import clock
from workflows.db.user_model import User
from workflows.errors import Conflict, Invalid, NotFound, TooLarge
from workflows.graphs import registry
from workflows.lib.values import same
from workflows.models import Run

RECENT_RUNS = 20


@page
@require_safe
def choose(request: Request) -> HttpResponse:
    run_actions.require_requester(request.user)
    context = {
        "workflows": list(registry.workflows().values()),
        "failures": list(registry.failures().items()) if roles_of(request.user).is_admin else [],
    }
    return render(request, "hitl/runs/choose.html", context)


@page
@require_http_methods(["GET", "HEAD", "POST"])
def start(request: Request, name: str) -> HttpResponse:
    run_actions.require_requester(request.user)
    if not (workflow := registry.workflows().get(name)):
        raise NotFound(_("There is no such workflow, or it could not be loaded."))
    posted = request.method == "POST"
    form = StartForm(workflow.inputs, request.POST if posted else None, name)
    key, opened = typed_text(request, "key"), _opened(request)
    key_error, status = "", 200 if form.reshaped else 422
    if posted and not form.reshaped and form.is_valid():
        try:
            run, new = _start_once(request.user, name, form, key or None, opened)
        except Conflict as error:
            key_error, status = str(error), error.status
        except (Invalid, TooLarge) as error:
            found = (error if isinstance(error, Invalid) else Invalid(str(error))).problems
            of_key = [problem for problem in found if key and problem.path == ("key",)]
            key_error = " ".join(problem.message for problem in of_key)
            form.add_problems(problem for problem in found if problem not in of_key)
        else:
            if not new:
                messages.info(request, _("This run had already started. No other was started."))
            return go_to(request, reverse("hitl:run", args=[run.pk]))
    context = {
        "workflow": workflow,
        "form": form,
        "key": key,
        "key_error": key_error,
        "opened": opened.isoformat(),
    }
    response = render(request, "hitl/runs/start.html", context)
    return show_again(request, response, "start-run", status) if posted else response


def _opened(request: Request) -> datetime:
    try:
        opened = datetime.fromisoformat(request.POST.get("opened", ""))
    except ValueError:
        return clock.now()
    return opened if timezone.is_aware(opened) and 2000 < opened.year < 9000 else clock.now()


@transaction.atomic
def _start_once(
    user: User, workflow: str, form: StartForm, key: str | None, opened: datetime
) -> tuple[Run, bool]:
    """Start a run. With no key, the same input since the form was opened gives the first run."""
    if key is None:
        accounts.everyone().select_for_update(no_key=True).get(pk=user.pk)
        since = Run.objects.filter(requester=user, workflow=workflow, created_at__gte=opened)
        for run in since.filter(key=None).only("input", "context", "config")[:RECENT_RUNS]:
            if same([run.input, run.context, run.config], [form.value, form.context, form.config]):
                return run, False
    return run_actions.start(
        user, workflow, form.value, key=key, context=form.context, config=form.config
    )
