"""Uploading a file of inputs, and following its runs."""

from itertools import islice
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods, require_safe

from approvals.display.pagination import page_of
from approvals.questions.labels import workflow_label
from approvals.runs import imports as batches
from approvals.runs import uploads
from approvals.users.roles import roles_of
from approvals.views.base import Request, go_to, page, post_only_page, show_again
from approvals.views.downloads import download
from workflows.errors import Forbidden, Refused
from workflows.graphs import registry
from workflows.imports.tables import MOST_BYTES, Options
from workflows.imports.validation import BadRows
from workflows.lib import csv_export

MOST_FAULTS_SHOWN = 2000


class UploadForm(forms.Form):
    workflow = forms.ChoiceField(
        label=gettext_lazy("Workflow"),
        choices=lambda: [(name, workflow_label(name)) for name in registry.workflows()],
    )
    file = forms.FileField(
        label=gettext_lazy("File"),
        help_text=gettext_lazy("CSV, TSV, xlsx, JSON or JSON Lines, up to 200,000 rows and 50 MB."),
    )
    key = forms.CharField(
        label=gettext_lazy("Key column"),
        required=False,
        help_text=gettext_lazy(
            "Optional. A column such as order_id, whose values never start two runs."
        ),
    )
    decimal_mark = forms.ChoiceField(
        label=gettext_lazy("Decimal mark"),
        choices=[("", gettext_lazy("As the file shows")), (".", "1,234.50"), (",", "1.234,50")],
        required=False,
    )
    encoding = forms.CharField(label=gettext_lazy("Encoding"), required=False)
    header_row = forms.IntegerField(label=gettext_lazy("Header row"), required=False)
    sheet = forms.CharField(label=gettext_lazy("Sheet"), required=False)

    def options(self) -> Options:
        given = {name: value or None for name, value in self.cleaned_data.items()}
        return PageOptions(**{k: v for k, v in given.items() if k not in ("workflow", "file")})


class PageOptions(Options):
    def control(self, option: str) -> str:
        label = UploadForm.base_fields[option].label
        return _("“%(label)s”, under “More options”") % {"label": label}


@page
@require_http_methods(["GET", "HEAD", "POST"])
def imports(request: Request) -> HttpResponse:
    roles = roles_of(request.user)
    if not (roles.may_start or roles.reads_everything):
        raise Forbidden(_("Imports are for requesters, admins and auditors."))
    posted = request.method == "POST"
    form = (
        UploadForm(request.POST, request.FILES)
        if posted
        else UploadForm(initial=request.GET.dict())
    )
    context: dict[str, Any] = {"form": form, "may_start": roles.may_start}
    if posted and form.is_valid():
        file, workflow = form.cleaned_data["file"], form.cleaned_data["workflow"]
        try:
            batch = uploads.upload(
                request.user, workflow, file.name, file.read(MOST_BYTES + 1), form.options()
            )
        except Forbidden:
            raise
        except BadRows as bad:
            context |= {"bad": bad, "faults": list(islice(bad.faults.items(), MOST_FAULTS_SHOWN))}
        except Refused as error:
            context["error"] = str(error)
        else:
            if batch.confirmed_at:
                messages.info(request, _("These rows were imported before. None starts twice."))
            return go_to(request, reverse("hitl:batch", args=[batch.pk]))
    confirmed = batches.visible_batches(request.user).filter(confirmed_at__isnull=False)
    context["page"] = page_of(confirmed.defer("preview").select_related("requester"), request.GET)
    response = render(request, "hitl/imports/imports.html", context)
    # Only the findings are swapped, so the chosen file stays chosen.
    return show_again(request, response, "findings", 422) if posted else response


@page
@require_safe
def batch(request: Request, batch_id: UUID) -> HttpResponse:
    found = batches.get_batch(request.user, batch_id)
    columns = list({name: None for *_place, input in found.preview for name in input})
    context = {
        "batch": found,
        "may_confirm": batches.may_confirm(request.user, found),
        "columns": columns,
        "rows": [(number, key, [*map(input.get, columns)]) for number, key, input in found.preview],
    }
    return render(request, "hitl/imports/batch.html", context)


@post_only_page
def confirm(request: Request, batch_id: UUID) -> HttpResponse:
    batches.confirm(request.user, batch_id)
    return go_to(request, reverse("hitl:batch", args=[batch_id]))


@page
@require_safe
def outcomes(request: Request, batch_id: UUID) -> Any:
    chunks = batches.outcomes_csv(request.user, batches.get_batch(request.user, batch_id))
    return download(request, chunks, f"outcomes-{batch_id}.csv", csv_export.CONTENT_TYPE)
