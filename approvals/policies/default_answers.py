"""The answer that a deadline gives to a question. One policy may cover several kinds."""

from typing import Any

from approvals.questions import NOTHING, Action, Question

NO_ANSWER = "No answer came in time."


def default_answer(question: Question, name: str, value: Any) -> tuple[Action, Any, str]:
    """The action, its value and a comment. Raises `Invalid` if the question has no such action."""
    refusals = [each for each in question.actions if each.is_refusal]
    is_offered = any(each.name == name for each in question.actions)
    # However it is spelt, and whatever this question calls it.
    rejects = not is_offered and name.casefold() == "reject" and len(refusals) == 1
    action = refusals[0] if rejects else question.action(name)
    if action.schema is None:
        return (
            (action, NOTHING, value) if isinstance(value, str) else (action, _or_nothing(value), "")
        )
    needs_reason = (
        action.required and action.schema.get("type") == "string" and action.tone == "reject"
    )
    return action, NO_ANSWER if value is None and needs_reason else _or_nothing(value), ""


def _or_nothing(value: Any) -> Any:
    return NOTHING if value is None else value
