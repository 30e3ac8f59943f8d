"""Uploading a file of inputs, and matching its columns. Both end in a preview, or in findings."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from approvals.display.pagination import page_of
from approvals.forms.imports import ColumnsForm, PageOptions, ReadingForm, UploadForm
from approvals.runs import uploads
from approvals.runs.imports import visible_batches
from approvals.users.roles import roles_of
from approvals.views.base import Request, go_to, page, show_again
from workflows.errors import Forbidden, Refused
from workflows.graphs import registry
from workflows.imports.tables import MOST_BYTES
from workflows.imports.validation import BadRows

MOST_FAULTS_SHOWN = 2000
MOST_UNSTARTED = 20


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
        file, workflow, options = (
            form.cleaned_data["file"],
            form.cleaned_data["workflow"],
            form.chosen(),
        )
        with _findings(context):
            content = file.read(MOST_BYTES + 1)
            upload, table = uploads.receive(request.user, workflow, file.name, content, options)
            context["columns_url"] = reverse("hitl:import-columns", args=[upload.pk])
            batch = uploads.check_as_before(upload, table, options)
            return go_to(
                request, reverse("hitl:batch", args=[batch.pk]) if batch else context["columns_url"]
            )
    visible = visible_batches(request.user).defer("preview", "tally").select_related("requester")
    unstarted = visible.filter(requester=request.user, confirmed_at=None, rows__isnull=False)
    context["unstarted"] = unstarted[:MOST_UNSTARTED]
    context["page"] = page_of(visible.filter(confirmed_at__isnull=False), request.GET)
    return _show(request, "hitl/imports/imports.html", context)


@page
@require_http_methods(["GET", "HEAD", "POST"])
def columns(request: Request, upload_id: UUID) -> HttpResponse:
    upload = uploads.get_upload(request.user, upload_id)
    before, workflow = PageOptions(**upload.options), registry.get(upload.workflow)
    data = request.POST if request.method == "POST" else None
    context: dict[str, Any] = {"upload": upload}
    table = None
    if data and (reading := ReadingForm(data)).is_valid():
        # Another sheet or header row has other columns.
        with _findings(context):
            table = uploads.table_of(upload, reading.options())
    if table is None:
        table = uploads.table_of(upload, replace(before, key=None, map={}))
    context["form"] = form = ColumnsForm(data, workflow, table, before)
    if form.is_valid() and "error" not in context:
        with _findings(context):
            batch = uploads.check_as_chosen(upload, form.chosen())
            return go_to(request, reverse("hitl:batch", args=[batch.pk]))
    return _show(request, "hitl/imports/columns.html", context, "matching")


@contextlib.contextmanager
def _findings(context: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except Forbidden:
        raise
    except BadRows as bad:
        context |= {"bad": bad, "faults": list(islice(bad.faults.items(), MOST_FAULTS_SHOWN))}
    except Refused as error:
        context["error"] = str(error)


def _show(
    request: Request, template: str, context: dict[str, Any], part: str = "findings"
) -> HttpResponse:
    """After an upload only the findings are swapped, so the chosen file stays chosen."""
    response = render(request, template, context)
    return show_again(request, response, part, 422) if request.method == "POST" else response
