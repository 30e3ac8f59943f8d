"""The workflow in which a change waits for a second policy manager."""

from typing import Any

from django.db import transaction
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from typing_extensions import TypedDict

from approvals import audit
from approvals.config import sections
from approvals.models import Approval, Switch
from approvals.questions.kinds.change import TYPE
from workflows.errors import Conflict
from workflows.lib.current_run import current_run


class State(TypedDict, total=False):
    by: str | None
    changes: list[dict[str, Any]]
    result: str


def second_manager(state: State) -> State:
    interrupt({"type": TYPE, "by": state["by"], "changes": state["changes"]})
    return {}


@transaction.atomic
def apply(state: State) -> State:
    """It goes by the item that was approved, and not by the state, which a fork could edit."""
    items = Approval.objects.filter(run=current_run.get(), status=Approval.Status.DECIDED)
    item = next((each for each in items if each.pause.payload.get("type") == TYPE), None)
    if item is None or item.proposal["action"] != "approve":
        return {"result": "Nothing was changed."}
    # So that of two changes to one policy, the second sees the first.
    list(Switch.objects.select_for_update())
    try:
        changes = sections.still_to_write(item.pause.payload["changes"])
    except Conflict as error:
        return {"result": str(error)}
    if changes:
        sections.write(changes, item.run.requester)
        data = {"name": item.run.title, "approved_by": [each.by for each in item.backers]}
        audit.record(
            "change.applied", item.run.requester, run=item.run, approval_id=item.pk, data=data
        )
    return {"result": "The change was applied."}


builder = StateGraph(State).add_sequence([second_manager, apply])
graph = builder.add_edge(START, "second_manager").compile()
