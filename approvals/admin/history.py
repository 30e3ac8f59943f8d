"""A run's history: its timeline, one checkpoint's state, a comparison, and the export."""

import logging
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals.audit import evidence
from approvals.audit.queries import DAMAGE
from approvals.display.transcripts import split_conversation
from approvals.inbox.shared_reads import alone
from approvals.runs.forks import readable_run
from approvals.runs.timeline import export as exporting
from approvals.runs.timeline import paging
from approvals.views.base import Request
from approvals.views.downloads import download
from workflows.history import states
from workflows.history import timeline as checkpoints
from workflows.langgraph_internals import path_of
from workflows.lib.values import column_text

logger = logging.getLogger(__name__)

MOST_MISMATCHES = 20
LONGEST_NODE = 250
LONGEST_ID = 64


@require_safe
def timeline(request: Request, run_id: UUID) -> HttpResponse:
    """The page and its regions share one reading of the run, whose state may be large."""
    return alone(lambda: _draw_timeline(request, run_id))


def _draw_timeline(request: Request, run_id: UUID) -> HttpResponse:
    run = readable_run(request.user, run_id)
    node = column_text(request.GET.get("node", ""), LONGEST_NODE)
    marked = request.GET.get("from") and states.find(run_id, request.GET["from"]).checkpoint_id
    number = paging.first_shown(run, request.GET.get("page", ""), request.GET.get("at", ""), node)
    query = {"run": run_id, "page": number, "node": node, "from": marked or ""}
    query |= {
        name: request.GET[name][:LONGEST_ID] for name in ("part", "at") if name in request.GET
    }
    context: dict[str, Any] = {
        "run": run,
        "region": urlencode(query),
        "is_long": paging.page_count(run) > 1,
    }
    context["mismatches"] = evidence.faults(run.pk)[:MOST_MISMATCHES]
    try:
        return render(request, "hitl/history/timeline.html", context)
    except DAMAGE:
        logger.exception("run=%s has a stored row that cannot be read", run.pk)
        return render(request, "hitl/history/timeline.html", context | {"is_damaged": True})


@require_safe
def state(request: Request, run_id: UUID, checkpoint_id: str) -> HttpResponse:
    run = readable_run(request.user, run_id)
    row = states.find(run_id, checkpoint_id)
    whole = states.state_at(run_id, row)
    conversation, rest = split_conversation(whole)
    context = {"run": run, "row": row, "path": path_of(row.namespace), "whole": whole}
    context |= {"conversation": conversation, "state": rest}
    return render(request, "hitl/history/state.html", context)


@require_safe
def compare(request: Request, run_id: UUID) -> HttpResponse:
    run = readable_run(request.user, run_id)
    one, other = (states.find(run_id, request.GET.get(side, "")) for side in ("from", "to"))
    context = {
        "run": run,
        "one": one,
        "other": other,
        "sides": [(row, path_of(row.namespace)) for row in (one, other)],
        "changes": checkpoints.compare(run_id, one.checkpoint_id, other.checkpoint_id),
    }
    return render(request, "hitl/history/compare.html", context)


@require_safe
def export(request: Request, run_id: UUID) -> StreamingHttpResponse:
    chunks = exporting.whole_history(readable_run(request.user, run_id))
    return download(request, chunks, f"run-{run_id}.json", "application/json")
