"""Where an edit starts from, once someone has proposed one."""

from dataclasses import replace
from typing import Any

from approvals.inbox.quorum import Answer
from approvals.questions import Action, Question, kind_of
from approvals.questions.tool_calls import Call


def proposed_edits(question: Question, proposal: Answer | None) -> dict[int, Any]:
    """Each edited value, whole, by the number of its call. A lone edit has the number 0."""
    if proposal and question.batch and proposal.action == "submit":
        decided = enumerate(question.batch.read(proposal.value))
        return {index: value for index, (_call, name, value) in decided if name == "edit"}
    if not proposal or proposal.action != "edit" or question.action("edit").schema is None:
        return {}
    edit, value = question.action("edit"), proposal.value
    if kind_of(question.kind).binds_details:
        # An answer may repeat the details that cannot be edited.
        value = {key: each for key, each in value.items() if key in edit.initial}
    return {0: edit.whole(value)}


def action_from(action: Action, edits: dict[int, Any], index: int = 0) -> Action:
    starts_there = action.name == "edit" and index in edits
    return replace(action, initial=edits[index]) if starts_there else action


def calls_from(calls: list[Call], edits: dict[int, Any]) -> list[Call]:
    return [
        replace(call, actions=tuple(action_from(each, edits, index) for each in call.actions))
        for index, call in enumerate(calls)
    ]
