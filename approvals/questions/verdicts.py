"""What an answer to a batch does with each of its calls."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from approvals.questions.base import NOTHING, Action, Question, pick
from approvals.questions.helpers import money_in
from approvals.questions.tool_calls import Call, summarise


@dataclass(frozen=True)
class Verdict:
    # Its place in the batch, from 1. One tool may be called several times.
    number: int
    call: Call
    action: Action
    value: Any

    @property
    def words(self) -> str:
        return {
            "approve": _("Runs"),
            "edit": _("Runs as edited"),
            "reply": _("Answered in its place"),
            "reject": _("Rejected"),
        }[self.action.name]

    @property
    def args(self) -> Any:
        """The arguments that the call will run with, or that it had when it was stopped."""
        return self.value if self.action.name == "edit" else self.call.args

    @property
    def said(self) -> str:
        """The reason for a rejection, or the result that was supplied."""
        return self.value if isinstance(self.value, str) else ""

    @property
    def line(self) -> str:
        return f"{self.number}. {self.call.name} ({summarise(self.args)})"


def verdicts_of(question: Question, action: str, value: Any) -> list[Verdict]:
    """Empty unless the answer decides a batch call by call."""
    if not question.batch or action != "submit" or value is NOTHING:
        return []
    return [
        Verdict(number, call, pick(call.actions, name), given)
        for number, (call, name, given) in enumerate(question.batch.read(value), 1)
    ]


def as_one_action(verdicts: list[Verdict]) -> Action:
    """How lists word and colour the whole answer. To people, a batch of one call is that call."""
    first, count = verdicts[0].action, len(verdicts)
    names = [each.action.name for each in verdicts]
    if count == 1:
        return first
    if set(names) == {"approve"}:
        return replace(first, label=_("Approve all"))
    if set(names) == {"reject"}:
        return replace(first, label=_("Reject all"))
    words = {"running": names.count("approve") + names.count("edit"), "count": count}
    return replace(
        first, label=_("%(running)d of %(count)d calls approved") % words, tone="neutral"
    )


def stopped_first(verdicts: list[Verdict]) -> list[Verdict]:
    """The rejected calls first, so that they are seen where a long list is cut short."""
    return sorted(verdicts, key=lambda each: each.action.name != "reject")


def with_amount_paid(question: Question, verdicts: list[Verdict]) -> Question:
    """The question with the amount that will be paid, which leaves out rejected calls.

    If all are rejected it keeps its whole amount, as a rejected order does.
    """
    kept = [each for each in verdicts if each.action.name != "reject"]
    if question.amount is None or len(kept) in (0, len(verdicts)):
        return question
    amounts = [found for each in kept if (found := money_in(each.args)["amount"]) is not None]
    return replace(question, amount=sum(amounts, Decimal()) if amounts else None)
