"""The regions of the list of runs, and of one run."""

from typing import Any
from uuid import UUID

from django.http import QueryDict
from django.utils.translation import gettext as _

from approvals.display.pagination import PAGE_SIZE, capped_count, page_of
from approvals.display.transcripts import last_reply, split_conversation
from approvals.inbox.events import INBOX
from approvals.inbox.shared_reads import shared
from approvals.live.registry import Content, as_id, region
from approvals.models import Approval, Decision
from approvals.models.orders import takes_orders
from approvals.runs.actions import get_run, may_cancel, owns, state_for, visible_runs
from approvals.runs.order_story import story_of
from approvals.runs.outcomes import amounts_of, cancellers_of, lines_of, outcomes_of
from approvals.search.queries import find_runs
from approvals.users.roles import roles_of
from workflows.db.user_model import User
from workflows.errors import Invalid
from workflows.graphs import registry
from workflows.lib.values import column_text
from workflows.models import Run
from workflows.models.runs import RunQuerySet
from workflows.pubsub import RUNS, run_topic

ATTENTION = "attention"
MOST_STEPS = 100
BRIEF_DECISIONS = Decision.objects.defer("value", "comment")


def filtered_runs(user: User, query: QueryDict, *, any_status: bool = False) -> RunQuerySet:
    runs, status = visible_runs(user), None if any_status else query.get("status")
    if status == ATTENTION:
        runs = runs.needing_attention()
    elif status in Run.Status.values:
        runs = runs.filter(status=status)
    elif status:
        raise Invalid(_("“%(status)s” is not a status of runs.") % {"status": status[:40]})
    if workflow := query.get("workflow"):
        runs = runs.filter(workflow=column_text(workflow))
    if typed := query.get("q", "").strip():
        runs = runs.filter(find_runs(typed).on())
    return runs


@region("runs", is_list=True)
def run_list(user: User, argument: str) -> Content:
    query = QueryDict(argument)
    runs = filtered_runs(user, query)
    page = page_of(runs.brief().select_related("requester"), query)
    context = {
        "page": page,
        "lines": lines_of(user, page.rows),
        "count": capped_count(runs, is_search=bool(query.get("q"))),
        "attention": query.get("status") == ATTENTION,
        "filtered": any(map(query.get, ("status", "workflow", "q"))),
        "may_start": roles_of(user).may_start,
    }
    if context["attention"]:
        items = (
            Approval.objects.visible_to(user)
            .in_trouble()
            .filter(run__in=filtered_runs(user, query, any_status=True))
        )
        context["stuck_items"] = items.defer("search").order_by("created_at")[:PAGE_SIZE]
    return Content(context, [RUNS, INBOX] if context["attention"] else [RUNS], rest_seconds=1)


@region("run-status")
def run_status(user: User, run_id: str) -> Content:
    run = shown_run(user, as_id(run_id))
    context = {
        "run": run,
        "outcome": outcomes_of(user, [run])[run.pk],
        "offers": offers_for(user, run),
    }
    return Content(context, [run_topic(run.pk)], rest_seconds=0.1)


@region("run")
def run_detail(user: User, run_id: str) -> Content:
    run = shown_run(user, as_id(run_id))
    items = Approval.objects.visible_to(user).filter(run=run).order_by("-created_at", "-id")
    context = progress_of(user, run)
    if context["conversation"]:
        # These are in the "run-chat" region.
        context |= {"streamed": [], "events": [], "reply": []}
    opening, other_input = split_conversation(run.input)
    latest = list(items.prefetch_related("decisions")[: PAGE_SIZE + 1])
    context |= {
        "money": amounts_of(user, [run]).get(run.pk),
        "story": story_of(user, run.pk) if takes_orders(run.workflow) else None,
        "opening": opening,
        "input": other_input,
        "items": latest[:PAGE_SIZE],
        "has_earlier_items": len(latest) > PAGE_SIZE,
        "traceback": run.traceback if roles_of(user).reads_everything else "",
    }
    return Content(context, [run_topic(run.pk)], rest_seconds=0.1)


@region("run-chat")
def run_chat(user: User, run_id: str) -> Content:
    run = shown_run(user, as_id(run_id))
    messages, _rest = _conversation_and_rest(user, run)
    context = _stream_of(run, messages)
    if run.status == Run.Status.QUEUED:
        messages = messages + split_conversation(run.next_input)[0]
    pending = Approval.objects.visible_to(user).inbox().filter(run=run)
    context |= {"conversation": messages, "waiting_on": pending.first() if messages else None}
    return Content(context, [run_topic(run.pk)], rest_seconds=0.1)


def shown_run(user: User, run_id: UUID) -> Run:
    return shared(("run", roles_of(user), run_id), lambda: get_run(user, run_id))


def _conversation_and_rest(user: User, run: Run) -> tuple[list[Any], Any]:
    key = ("state", roles_of(user), run.pk)
    return shared(key, lambda: split_conversation(state_for(user, run)))


def progress_of(user: User, run: Run) -> dict[str, Any]:
    """The context of hitl/runs/steps.html and hitl/runs/result.html."""
    latest = list(run.steps.order_by("-started_at")[: MOST_STEPS + 1])
    # A node that paused ran again as a new step of the same task. People see one line for both.
    steps = {step.task_id: step for step in reversed(latest[:MOST_STEPS])}
    messages, state = _conversation_and_rest(user, run)
    return {
        **_stream_of(run, []),
        "cancelled_by": cancellers_of([run]).get(run.pk),
        "conversation": messages,
        "reply": last_reply(messages),
        "run": run,
        "steps": list(steps.values()),
        "has_earlier_steps": len(latest) > MOST_STEPS,
        "state": state,
        "result": state.get("result") if isinstance(state, dict) else None,
    }


def _stream_of(run: Run, shown: list[Any]) -> dict[str, Any]:
    """What the run is streaming, less the messages that are `shown` whole."""
    stream = run.stream if run.stream and run.status == Run.Status.RUNNING else {}
    whole = [message.get("id") for message in shown]
    texts = [
        column_text(each["text"]) for each in stream.get("texts", []) if each["id"] not in whole
    ]
    return {"streamed": texts, "events": stream.get("events", [])}


def may_chat(user: User, run: Run) -> bool:
    """Whether this person can give the run another message, now or once it is done."""
    if run.status == Run.Status.CANCELLED or not owns(user, run):
        return False
    workflow = registry.workflows().get(run.workflow)
    return workflow is not None and workflow.inputs.is_chat


def offers_for(user: User, run: Run) -> list[str]:
    """What this person can do to the run as it is now."""
    offers = ["cancel"] if run.status not in Run.ENDED and may_cancel(user, run) else []
    if run.status == Run.Status.DONE and may_chat(user, run):
        offers.append("message")
    if run.status in Run.STUCK and roles_of(user).is_admin:
        offers.append("retry")
        if run.approvals.filter(status=Approval.Status.DECIDED).exists():
            offers.append("ask-again")
    return offers
