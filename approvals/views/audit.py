"""The Audit page and its export, for admins and auditors."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_safe

from approvals.audit import reading, wording
from approvals.audit.exporting import FORMATS
from approvals.live.lists import capped_count, page_of
from approvals.models import Approval, AuditEntry
from approvals.people import roles_of
from approvals.views.downloads import download
from approvals.views.pages import Request, page
from workflows import registry
from workflows.errors import Forbidden, Invalid, NotFound
from workflows.models import Run

ISO_DAY = ["%Y-%m-%d"]
DAY = forms.TextInput({"type": "date"})


class Filters(forms.Form):
    since = forms.DateField(label=gettext_lazy("From"), input_formats=ISO_DAY, widget=DAY)
    until = forms.DateField(label=gettext_lazy("To"), input_formats=ISO_DAY, widget=DAY)
    # Text, because the trail also holds workflows and people that are long gone.
    workflow = forms.CharField(
        label=gettext_lazy("Workflow"), widget=forms.TextInput({"list": "workflows"})
    )
    actor = forms.CharField(label=gettext_lazy("Person"))
    about = forms.ChoiceField(
        label=gettext_lazy("Events"),
        choices=[("", gettext_lazy("All")), *((k, v[0]) for k, v in wording.TOPICS.items())],
    )
    run = forms.UUIDField(widget=forms.HiddenInput)

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        for field in self.fields.values():
            field.required = False

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("until", _("This is before the first day."))

    def entries(self) -> reading.Entries:
        given = self.cleaned_data
        found = reading.select(given["since"], given["until"], given["workflow"])
        if given["about"]:
            found = found.filter(wording.TOPICS[given["about"]][1])
        columns = {"actor": given["actor"], "run_id": given["run"]}
        return found.filter(**{name: value for name, value in columns.items() if value})


@require_safe
@page
def trail(request: Request) -> HttpResponse:
    _require_reader(request)
    filters = Filters(request.GET)
    context: dict[str, Any] = {"filters": filters, "workflows": list(registry.workflows())}
    if not filters.is_valid():
        return render(request, "audit/trail.html", context, status=Invalid.status)
    entries = filters.entries()
    numbers = page_of(entries.reverse().values_list("number", flat=True), request.GET)
    loaded = reading.load(numbers.rows)
    about = {each.approval_id for each in loaded if isinstance(each, AuditEntry)}
    items = Approval.objects.only("title", "translations").in_bulk(about)
    lines = [wording.line(each, items) for each in reversed(loaded)]
    # Only a convenience: an entry outlives its run.
    runs = Run.objects.brief().in_bulk([each.entry.run_id for each in lines if each.entry])
    context |= {
        "page": numbers,
        "path": request.path,
        "count": capped_count(entries),
        "filtered": any(filters.cleaned_data.values()),
        "lines": [(each, each.entry and runs.get(each.entry.run_id)) for each in lines],
    }
    return render(request, "audit/trail.html", context)


@require_safe
@page
def entry(request: Request, number: int) -> HttpResponse:
    _require_reader(request)
    if number >= 2**63 or not (found := reading.load([number])):
        raise NotFound(_("There is no such entry."))
    return render(request, "audit/entry.html", {"line": wording.line(found[0])})


@require_safe
@page
def export(request: Request) -> Any:
    _require_reader(request)
    filters, suffix = Filters(request.GET), request.GET.get("format", "csv")
    if not filters.is_valid():
        raise Invalid(" ".join(f"{name}: {said[0]}" for name, said in filters.errors.items()))
    if not (chosen := FORMATS.get(suffix)):
        raise Invalid(_("The format is csv or jsonl."))
    name = f"audit-{timezone.now():%Y-%m-%d}.{suffix}"
    return download(request, chosen.write(filters.entries()), name, chosen.content_type)


def _require_reader(request: Request) -> None:
    if not roles_of(request.user).reads_everything:
        raise Forbidden(_("The audit trail is for admins and auditors."))
