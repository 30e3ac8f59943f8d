"""The page at which an admin erases a person's data. It posts, so no address holds the value."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.debug import sensitive_post_parameters

from approvals import conf
from approvals.erasure import finding
from approvals.erasure.erasing import carry_out
from approvals.erasure.person import Person
from approvals.users.roles import roles_of
from approvals.views.base import Request, page
from workflows.errors import Forbidden, Invalid
from workflows.models import Run

MOST_LISTED = 100


class PersonForm(forms.Form):
    field = forms.CharField(
        label=gettext_lazy("Field"),
        help_text=gettext_lazy("Of a run's input, at any depth, such as customer or email."),
        max_length=200,
    )
    value = forms.CharField(
        label=gettext_lazy("Value"),
        help_text=gettext_lazy("The person's whole value in that field. Case does not count."),
        max_length=1000,
        widget=forms.TextInput({"autocomplete": "off"}),
    )


@sensitive_post_parameters()
@page
def erase(request: Request) -> HttpResponse:
    if not roles_of(request.user).is_admin:
        raise Forbidden(_("Only admins can erase data."))
    form = PersonForm(request.POST or None)
    context: dict[str, Any] = {"form": form, "retention_days": conf.RETENTION_DAYS.value}
    if form.is_valid():
        plan = finding.for_person(Person(**form.cleaned_data))
        if request.POST.get("shown") == plan.mark:
            context |= {"is_done": True, "erased": carry_out(plan, request.user)}
        elif "shown" in request.POST and not (plan.runs or plan.besides):
            context |= {"is_done": True, "erased": None}
        elif "shown" in request.POST:
            context["error"] = _("What matches has changed, so nothing was erased. Check it again.")
        lists = {name: _first(getattr(plan, name)) for name in ("runs", "open_runs", "mentions")}
        context |= {"plan": plan, **lists}
    status = Invalid.status if form.errors else 200
    return render(request, "hitl/erasure/page.html", context, status=status)


def _first(run_ids: list[UUID]) -> dict[str, Any]:
    shown = Run.objects.brief().filter(pk__in=run_ids[:MOST_LISTED])
    return {"shown": shown, "count": len(run_ids), "more": max(len(run_ids) - MOST_LISTED, 0)}
