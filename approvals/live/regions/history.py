"""The regions of a run's history page."""

from urllib.parse import urlencode

from django.http import QueryDict

from approvals.display.transcripts import last_reply, split_conversation
from approvals.live.registry import Content, as_id, region
from approvals.runs.forks import readable_run
from approvals.runs.timeline import paging
from approvals.runs.timeline.entries import read_moments, with_decisions
from approvals.users.roles import roles_of
from workflows.db.user_model import User
from workflows.history import states
from workflows.lib.values import column_text
from workflows.pubsub import run_topic

MOST_SUMMARISED = 8
MOST_PAGE_LINKS = 40


@region("history-summary")
def summary(user: User, run_id: str) -> Content:
    run = readable_run(user, as_id(run_id))
    latest = list(with_decisions(run.approvals.reverse())[: MOST_SUMMARISED + 1])
    messages, state = split_conversation(run.state)
    context = {
        "run": run,
        "approvals": latest[:MOST_SUMMARISED][::-1],
        "has_earlier": len(latest) > MOST_SUMMARISED,
        "result": state.get("result") if isinstance(state, dict) else None,
        "reply": last_reply(messages),
        "traceback": run.traceback,
    }
    return Content(context, [run_topic(run.pk)], rest_seconds=0.5)


@region("history")
def timeline(user: User, argument: str) -> Content:
    query = QueryDict(argument)
    run = readable_run(user, as_id(query.get("run", "")))
    pages = paging.page_count(run)
    number = paging.number_of(query.get("page", ""), pages)
    moments, cut_short = read_moments(run, number, pages)
    node = column_text(query.get("node", ""))
    marked = "" if run.pruned_at else query.get("from", "")
    found_on = paging.pages_with(run, node) if node else []
    kept = {"node": node, "from": marked}
    context = {
        "run": run,
        "moments": moments,
        "cut_short": cut_short,
        "number": number,
        "pages": pages,
        "kept": urlencode({name: value for name, value in kept.items() if value}),
        "node": node,
        "node_path": node.split("|"),
        "found_on": found_on[:MOST_PAGE_LINKS],
        "found_on_more": len(found_on) > MOST_PAGE_LINKS,
        "marked": states.find(run.pk, marked) if marked else None,
        "may_fork": roles_of(user).is_admin,
    }
    return Content(context, [run_topic(run.pk)], rest_seconds=1)
