"""The Audit page, its export and its verification, for admins and auditors."""

from datetime import time
from itertools import islice
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST, require_safe

from approvals.audit import evidence, labels, matching, memberships, queries
from approvals.audit.exporting import FORMATS
from approvals.audit.verifying import Verification
from approvals.display.pagination import capped_count, page_of
from approvals.models import Approval, AuditEntry
from approvals.questions.labels import workflow_label
from approvals.users.roles import roles_of
from approvals.views.base import Request, page
from approvals.views.downloads import download
from workflows.db import clock
from workflows.errors import Forbidden, Invalid, NotFound
from workflows.graphs import registry
from workflows.models import Run

ISO_DAY = ["%Y-%m-%d"]
DAY = forms.TextInput({"type": "date"})
MOST_FINDINGS = 100


class Filters(forms.Form):
    run = forms.CharField(
        label=gettext_lazy("Run"),
        max_length=255,
        widget=forms.TextInput({"placeholder": gettext_lazy("Key, ID or input")}),
    )
    since = forms.DateField(label=gettext_lazy("From"), input_formats=ISO_DAY, widget=DAY)
    until = forms.DateField(label=gettext_lazy("To"), input_formats=ISO_DAY, widget=DAY)
    # Text, because the trail also holds workflows and people that are long gone.
    workflow = forms.CharField(
        label=gettext_lazy("Workflow"), widget=forms.TextInput({"list": "workflows"})
    )
    actor = forms.CharField(label=gettext_lazy("Person"))
    about = forms.ChoiceField(
        label=gettext_lazy("Events"),
        choices=[("", gettext_lazy("All")), *((k, v[0]) for k, v in labels.TOPICS.items())],
    )

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        for field in self.fields.values():
            field.required = False

    def clean_workflow(self) -> str:
        """Also takes a workflow's label, since that is what the list shows."""
        given: str = self.cleaned_data["workflow"]
        named = [each for each in registry.workflows() if workflow_label(each) == given]
        return named[0] if named and not queries.select(workflow=given).exists() else given

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("until", _("This is before the first day."))

    def entries(self) -> queries.Entries:
        given = self.cleaned_data
        found = queries.select(given["since"], given["until"], given["workflow"])
        if given["about"]:
            found = found.filter(labels.TOPICS[given["about"]][1])
        if given["run"]:
            found = found.filter(queries.about_run(given["run"]))
        return found.filter(actor=given["actor"]) if given["actor"] else found


class MembersFilters(forms.Form):
    group = forms.CharField(label=gettext_lazy("Group"), required=False)
    person = forms.CharField(label=gettext_lazy("Person"), required=False)
    day = forms.DateField(
        label=gettext_lazy("On this day"), input_formats=ISO_DAY, widget=DAY, required=False
    )

    def admits(self, spell: memberships.Spell) -> bool:
        given, group = self.cleaned_data, spell.group or _("Admins")
        span = given["day"] and [
            queries.moment(given["day"], each) for each in (time.min, time.max)
        ]
        return (
            given["group"].casefold() in group.casefold()
            and given["person"].casefold() in spell.person.casefold()
            and (not span or spell.overlaps(*span))
        )


class EarlierHead(forms.Form):
    head = forms.RegexField(
        r"^[0-9a-fA-F]{64}$",
        strip=True,
        required=False,
        label=gettext_lazy("An earlier head, if you kept one"),
        error_messages={"invalid": gettext_lazy("A head is 64 hexadecimal digits.")},
    )


@require_safe
@page
def trail(request: Request) -> HttpResponse:
    _require_reader(request)
    filters = Filters(request.GET)
    context: dict[str, Any] = {"filters": filters, "workflows": list(registry.workflows())}
    if not filters.is_valid():
        return render(request, "hitl/audit/trail.html", context, status=Invalid.status)
    entries = filters.entries()
    numbers = page_of(entries.reverse().values_list("number", flat=True), request.GET)
    loaded = queries.load(numbers.rows)
    about = {each.approval_id for each in loaded if isinstance(each, AuditEntry)}
    items = Approval.objects.only("title", "translations").in_bulk(about)
    lines = [labels.line(each, items) for each in reversed(loaded)]
    # Only a convenience: an entry outlives its run.
    runs = Run.objects.brief().in_bulk([each.entry.run_id for each in lines if each.entry])
    context |= {
        "page": numbers,
        "path": request.path,
        "count": capped_count(entries.reverse(), is_search=bool(filters.cleaned_data["run"])),
        "filtered": any(filters.cleaned_data.values()),
        "lines": [(each, each.entry and runs.get(each.entry.run_id)) for each in lines],
    }
    return render(request, "hitl/audit/trail.html", context)


@require_safe
@page
def entry(request: Request, number: int) -> HttpResponse:
    _require_reader(request)
    if number >= 2**63 or not (found := queries.load([number])):
        raise NotFound(_("There is no such entry."))
    line = labels.line(found[0])
    run_id = line.entry and line.entry.run_id
    run = run_id and Run.objects.brief().filter(pk=run_id).first()
    return render(request, "hitl/audit/entry.html", {"line": line, "run": run})


@require_safe
@page
def members(request: Request) -> HttpResponse:
    _require_reader(request)
    filters = MembersFilters(request.GET)
    found = list(filter(filters.admits, memberships.spells())) if filters.is_valid() else []
    context = {"filters": filters, "page": page_of(found, request.GET), "path": request.path}
    status = Invalid.status if filters.errors else 200
    return render(
        request, "hitl/audit/members.html", context | {"count": len(found)}, status=status
    )


@require_safe
@page
def verify(request: Request) -> HttpResponse:
    """Reads the whole trail, so it waits until the form is sent."""
    _require_reader(request)
    form = EarlierHead(request.GET if "head" in request.GET else None)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        check = Verification(form.cleaned_data["head"].lower() or None)
        findings = list(islice(check.findings(), MOST_FINDINGS + 1))
        mismatches = list(islice(matching.all_mismatches(), MOST_FINDINGS + 1))
        context |= {
            "check": check,
            "findings": findings[:MOST_FINDINGS],
            "mismatches": mismatches[:MOST_FINDINGS],
            "has_more_mismatches": len(mismatches) > MOST_FINDINGS,
            "has_more": len(findings) > MOST_FINDINGS,
            "lacks_head": check.earlier_head and check.earlier_at is None,
        }
    status = Invalid.status if form.errors else 200
    return render(request, "hitl/audit/verify.html", context, status=status)


@require_safe
@page
def export(request: Request) -> Any:
    _require_reader(request)
    filters, suffix = Filters(request.GET), request.GET.get("format", "csv")
    if not filters.is_valid():
        raise Invalid(" ".join(f"{name}: {said[0]}" for name, said in filters.errors.items()))
    if not (chosen := FORMATS.get(suffix)):
        raise Invalid(_("The format is csv or jsonl."))
    name = f"audit-{clock.now():%Y-%m-%d}.{suffix}"
    return download(request, chosen.write(filters.entries()), name, chosen.content_type)


@require_POST  # The trail records each export.
@page
def run_evidence(request: Request, run_id: UUID) -> Any:
    _require_reader(request)
    if not (run := Run.objects.brief().filter(pk=run_id).first()):
        raise NotFound(_("There is no such run."))
    file = evidence.export(run, request.user)
    return download(request, iter([file]), f"evidence-{run_id}.html", "text/html; charset=utf-8")


def _require_reader(request: Request) -> None:
    if not roles_of(request.user).reads_everything:
        raise Forbidden(_("The audit trail is for admins and auditors."))
