"""The list of schedules, and the forms for one."""

import contextlib
from collections.abc import Callable
from itertools import islice
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from approvals.display.pagination import page_of
from approvals.forms.form import SchemaForm
from approvals.forms.schedule import TimingForm
from approvals.forms.start import StartForm
from approvals.models import Schedule
from approvals.runs.actions import require_requester
from approvals.threads import schedules
from approvals.users.roles import roles_of
from approvals.views.base import Request, go_to, page, post_only_page, show_again
from workflows.db import clock
from workflows.errors import Invalid, NotFound, TooLarge
from workflows.graphs import registry

TIMES_SHOWN = 3


@page
@require_safe
def schedule_list(request: Request) -> HttpResponse:
    context = {
        "page": page_of(schedules.visible(request.user), request.GET),
        "workflows": list(registry.workflows()) if roles_of(request.user).may_start else [],
    }
    return render(request, "hitl/schedules/list.html", context)


@page
@require_http_methods(["GET", "HEAD", "POST"])
def new(request: Request) -> HttpResponse:
    require_requester(request.user)
    if not (workflow := registry.workflows().get(request.GET.get("workflow", ""))):
        raise NotFound(_("There is no such workflow, or it could not be loaded."))
    draft = Schedule(workflow=workflow.name, time_zone=timezone.get_current_timezone_name())
    # The form keeps one id, so that sending it twice makes one schedule.
    with contextlib.suppress(ValueError):
        draft.pk = UUID(request.POST.get("id", ""))
    form = StartForm(workflow.inputs, request.POST or None, workflow.name)

    def save(timing: dict[str, Any]) -> None:
        given = timing | {"input": form.value, "config": form.config, "context": form.context}
        if Schedule.objects.filter(pk=draft.pk).exists():
            schedules.change(request.user, draft.pk, given)
        else:
            schedules.create(request.user, Schedule(pk=draft.pk, workflow=workflow.name, **given))

    return _form_page(request, draft, form, save, {"start": form})


@page
@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: Request, schedule_id: UUID) -> HttpResponse:
    schedule = schedules.find(request.user, schedule_id)
    served = registry.workflows().get(schedule.workflow)
    schema = served.input_schema if served and not served.inputs.is_chat else {}
    form = SchemaForm(schema, request.POST or None, initial=schedule.input, label=_("Input"))

    def save(timing: dict[str, Any]) -> None:
        schedules.change(request.user, schedule_id, timing | {"input": form.value})

    coming = schedules.times_after(schedule, clock.now()) if schedule.enabled else ()
    context = {
        "input": form,
        "is_saved": True,
        # It was stored in English.
        "last_error": schedule.last_error and _(schedule.last_error),
        "is_own": schedule.owner_id == request.user.pk,
        "may_stop": schedules.may_stop(request.user, schedule),
        "coming": list(islice(coming, TIMES_SHOWN)),
    }
    return _form_page(request, schedule, form, save, context)


def _form_page(
    request: Request,
    schedule: Schedule,
    form: StartForm | SchemaForm,
    save: Callable[[dict[str, Any]], None],
    context: dict[str, Any],
) -> HttpResponse:
    timing = TimingForm(request.POST or None, schedule)
    if request.POST and not form.reshaped and all([timing.is_valid(), form.is_valid()]):
        try:
            save(timing.values())
        except (Invalid, TooLarge) as error:
            for problem in (error if isinstance(error, Invalid) else Invalid(str(error))).problems:
                if isinstance(error, schedules.BadTiming):
                    timing.add_error(str(problem.path[0]), problem.message)
                else:
                    form.add_problems([problem])
        else:
            return go_to(request, reverse("hitl:schedule", args=[schedule.pk]))
    elif form.reshaped:
        timing.errors.clear()
    context |= {"schedule": schedule, "timing": timing}
    response = render(request, "hitl/schedules/schedule.html", context)
    status = 200 if form.reshaped else 422
    return show_again(request, response, "schedule", status) if request.POST else response


@post_only_page
def switch(request: Request, schedule_id: UUID) -> HttpResponse:
    schedules.change(request.user, schedule_id, {"enabled": request.POST.get("enabled") == "on"})
    return go_to(request, reverse("hitl:schedule", args=[schedule_id]))


@post_only_page
def delete(request: Request, schedule_id: UUID) -> HttpResponse:
    schedules.delete(request.user, schedule_id)
    return go_to(request, reverse("hitl:schedules"))
