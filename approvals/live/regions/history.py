"""The regions of a run's history page."""

from urllib.parse import urlencode

from django.http import QueryDict

from approvals.display.transcripts import last_reply, split_conversation
from approvals.live.registry import Content, as_id, region
from approvals.runs.forks import readable_run
from approvals.runs.timeline import paging
from approvals.runs.timeline.entries import Moment, read_moments, with_decisions
from approvals.runs.timeline.parts import Part, Row, part_of
from approvals.users.roles import roles_of
from workflows.db.user_model import User
from workflows.history import states
from workflows.history.timeline import add_changes_up_to
from workflows.lib.values import column_text
from workflows.pubsub import run_topic

MOST_SUMMARISED = 8
MOST_PAGE_LINKS = 40
# Once a page has read this much of the stored states, it only links to further large changes.
MOST_BYTES_READ = 10_000_000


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
    part = _part(moments, query, node)
    shown = [each.entry for top in part.moments for each in top.walk() if each.entry]
    add_changes_up_to(run.pk, shown, MOST_BYTES_READ)
    marked = "" if run.pruned_at else query.get("from", "")
    found_on = paging.pages_with(run, node) if node else []
    kept = {"node": node, "from": marked}
    context = {
        "run": run,
        "moments": part.moments,
        "part": part,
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


def _part(moments: list[Moment], query: QueryDict, node: str) -> Part:
    """The part that is named, or else the one with the checkpoint or node that is sought."""

    def is_sought(row: Row) -> bool:
        if "part" in query:
            return False
        if isinstance(row, Moment):
            return row.entry is not None and row.is_saved and row.entry.id == query.get("at")
        return row.kind == "step" and "|".join(row.subject.path) == node

    usual = paging.LAST if query.get("page") == paging.LAST else "1"
    return part_of(moments, query.get("part", usual), is_sought)
