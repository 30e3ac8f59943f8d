"""A checked file: its preview, starting and stopping it, and its outcomes."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from approvals.runs import imports as batches
from approvals.runs.import_outcomes import outcomes_csv
from approvals.views.base import Request, go_to, page, post_only_page
from approvals.views.downloads import download
from workflows.lib import csv_export


@page
@require_safe
def batch(request: Request, batch_id: UUID) -> HttpResponse:
    found = batches.get_batch(request.user, batch_id)
    # Release 0.1.0 did not note which values are defaults.
    preview: list[Any] = [row if found.tally else [*row, []] for row in found.preview]
    filled = (name for _n, _key, input, _d in preview for name in input if input[name] != "")
    columns = list(dict.fromkeys(filled))
    context = {
        "batch": found,
        "counts": found.counts,
        "may_confirm": batches.may_confirm(request.user, found),
        "may_stop": batches.may_stop(request.user, found),
        "columns": columns,
        "rows": [
            (number, key, [(input.get(name), name in defaults) for name in columns])
            for number, key, input, defaults in preview
        ],
    }
    return render(request, "hitl/imports/batch.html", context)


@post_only_page
def confirm(request: Request, batch_id: UUID) -> HttpResponse:
    batches.confirm(request.user, batch_id, resend="resend" in request.POST)
    return go_to(request, reverse("hitl:batch", args=[batch_id]))


@post_only_page
def discard(request: Request, batch_id: UUID) -> HttpResponse:
    if batches.discard(request.user, batch_id):
        return go_to(request, reverse("hitl:imports"))
    messages.info(request, _("This import has been started, so it was not discarded."))
    return go_to(request, reverse("hitl:batch", args=[batch_id]))


@post_only_page
def stop(request: Request, batch_id: UUID) -> HttpResponse:
    batches.stop(request.user, batch_id)
    return go_to(request, reverse("hitl:batch", args=[batch_id]))


@page
@require_safe
def outcomes(request: Request, batch_id: UUID) -> Any:
    chunks = outcomes_csv(request.user, batches.get_batch(request.user, batch_id))
    return download(request, chunks, f"outcomes-{batch_id}.csv", csv_export.CONTENT_TYPE)
