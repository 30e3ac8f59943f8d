"""Changes to a state, and the links between runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import template
from django.db.models import Q
from django.template import Context
from langgraph.constants import START

from approvals.display.room import current_room
from approvals.display.shortening import LONGEST_NAME
from approvals.display.transcripts import split_conversation
from approvals.questions.labels import path_label
from approvals.runs.actions import visible_runs
from workflows.history.states import NAMES
from workflows.lib.json_diff import Change
from workflows.lib.values import column_text
from workflows.models import Run

register = template.Library()

# The rest are folded.
MOST_ROWS = 40
MOST_FORKS = 10
# Shorter texts read best side by side, and longer ones with the changed words marked.
SHORT_TEXT = 40


@dataclass
class Row:
    path: tuple[str | int, ...]
    op: str
    before: Any = None
    after: Any = None
    messages: list[Any] | None = None

    @property
    def name(self) -> str:
        return column_text(path_label(self.path), LONGEST_NAME)

    @property
    def is_rewording(self) -> bool:
        texts = isinstance(self.before, str) and isinstance(self.after, str)
        return texts and len(self.before) > SHORT_TEXT


@register.inclusion_tag("hitl/history/changes.html")
def state_changes(changes: Iterable[Change | dict[str, Any]]) -> dict[str, Any]:
    """Takes changes, or their JSON. Added messages read as a conversation."""
    rows: list[Row] = []
    rest = []
    most = 0 if current_room().is_full else MOST_ROWS
    for change in (each.as_json() if isinstance(each, Change) else each for each in changes):
        if len(rows) >= most:
            rest.append(change)
            continue
        for row in _rows(change):
            if row.messages and rows and rows[-1].messages and rows[-1].path == row.path:
                rows[-1].messages += row.messages
            else:
                rows.append(row)
    return {"rows": rows, "rest": rest}


def _rows(change: dict[str, Any]) -> list[Row]:
    path, op, after = tuple(change["path"]), change["op"], change.get("after")
    if op == "added":
        if path == (NAMES[START],) and isinstance(after, dict) and 0 < len(after) < MOST_ROWS:
            fields = ({"path": [key], "op": op, "after": item} for key, item in after.items())
            return [row for each in fields for row in _rows(each)]
        is_item = isinstance(path[-1], int)
        given = after if isinstance(after, list) and not is_item else [after]
        field = path[:-1] if is_item else path
        # Another field's records may have a role and content, and more that must be seen.
        if field == ("messages",) and (messages := split_conversation({"messages": given})[0]):
            return [Row(field, op, messages=list(messages))]
    return [Row(path, op, change.get("before"), after)]


@register.inclusion_tag("hitl/history/fork_links.html", takes_context=True)
def fork_links(context: Context, run_id: UUID, route: str = "hitl:run") -> dict[str, Any]:
    """The runs that it came from and that came from it, as far as the viewer may see them."""
    runs = visible_runs(context.get("viewer") or context["user"]).only("title", "replaces")
    original, replaced = Run.objects.values_list("forked_from", "replaces").get(pk=run_id)
    earlier = runs.in_bulk([each for each in (original, replaced) if each])
    later = list(runs.filter(Q(forked_from=run_id) | Q(replaces=run_id))[: MOST_FORKS + 2])
    forks = [run for run in later if not run.replaces_id]
    return {
        "original": earlier.get(original),
        "forks": forks[:MOST_FORKS],
        "has_more": len(forks) > MOST_FORKS,
        "is_resent": bool(replaced),
        "replaced": earlier.get(replaced),
        "replacement": next((run for run in later if run.replaces_id), None),
        "route": route,
    }
