"""Naming a deputy for some days."""

from datetime import datetime, time
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from approvals.inbox import delegations
from approvals.users.roles import roles_of
from approvals.views.base import Request, go_to, page, post_only_page, show_again
from workflows.errors import Invalid

# The form's field for each that the service may object to.
FIELDS = {"to": "to", "for": "person", "ends_at": "last_day"}


class DeputyForm(forms.Form):
    to = forms.CharField(label=_("Deputy"), help_text=_("The name that they sign in with."))
    person = forms.CharField(
        label=_("For"), required=False, help_text=_("Leave it empty for yourself.")
    )
    first_day = forms.DateField(
        label=_("First day"), widget=forms.DateInput({"type": "date"}, "%Y-%m-%d")
    )
    last_day = forms.DateField(
        label=_("Last day"), widget=forms.DateInput({"type": "date"}, "%Y-%m-%d")
    )

    def span(self) -> tuple[datetime, datetime]:
        """In the person's own time zone."""
        zone, given = timezone.get_current_timezone(), self.cleaned_data
        return datetime.combine(given["first_day"], time.min, zone), datetime.combine(
            given["last_day"], time(23, 59, 59), zone
        )


@page
@require_http_methods(["GET", "HEAD", "POST"])
def deputies(request: Request) -> HttpResponse:
    posted = request.method == "POST"
    form = DeputyForm(request.POST if posted else None, initial={"first_day": timezone.localdate()})
    if not roles_of(request.user).is_admin:
        del form.fields["person"]
    if posted and form.is_valid():
        try:
            given = form.cleaned_data
            delegations.delegate(
                request.user, given["to"], *form.span(), given.get("person") or None
            )
        except Invalid as error:
            for problem in error.problems:
                form.add_error(FIELDS[str(problem.path[0])], problem.message)
        else:
            return go_to(request, reverse("hitl:deputies"))
    listed = delegations.visible_delegations(request.user)
    context: dict[str, Any] = {
        "form": form,
        "rows": [(e, delegations.may_withdraw(request.user, e)) for e in listed],
    }
    response = render(request, "hitl/deputies.html", context)
    return show_again(request, response, "deputy", 422) if posted else response


@post_only_page
def end(request: Request, delegation_id: int) -> HttpResponse:
    delegations.withdraw(request.user, delegation_id)
    return go_to(request, reverse("hitl:deputies"))
