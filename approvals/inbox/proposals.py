"""Describes the answer that earlier reviewers gave, so that the next one can judge it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from approvals.inbox.hidden_results import is_secret
from approvals.inbox.quorum import proposal_of
from approvals.models import Approval
from approvals.questions import NOTHING, Asked, Question, kind_of, read
from approvals.questions.verdicts import Verdict, verdicts_of
from workflows.db.user_model import User
from workflows.lib import json_diff
from workflows.lib.json_diff import Change

MOST_CHANGES = 100


@dataclass(frozen=True)
class Proposal:
    changes: tuple[Change, ...] = ()
    # For a batch: what is to happen to each call.
    verdicts: tuple[Verdict, ...] = ()
    value: Any = NOTHING
    # Whether the item's amount is no longer the one that was asked for.
    new_amount: bool = False

    @property
    def has_value(self) -> bool:
        return self.value is not NOTHING


def departs(approval: Approval) -> bool:
    """Whether the answer now proposed is anything but the plain approval."""
    answer = proposal_of(approval)
    return answer is not None and (
        answer.action != "approve" or kind_of(approval.kind).actions_are_options
    )


def approve_backs_it(question: Question) -> bool:
    """Whether "Approve" agrees to a proposal. If the question has no such action, "Agree" does."""
    offers_approve = any(each.name == "approve" for each in question.actions)
    return offers_approve and not kind_of(question.kind).actions_are_options


def stamp(approval: Approval) -> str:
    """A value that changes whenever the buttons on the item's page would mean something else.

    The version is not enough: a first answer to a question with no `approve` leaves it alone.
    """
    return f"{approval.version}{'p' if departs(approval) else ''}{approval.form_mark}"


def describe(user: User, approval: Approval) -> Proposal | None:
    if not (answer := proposal_of(approval)):
        return None
    question = approval.question
    action = question.action(answer.action)
    # A replacement may quote the result that is hidden from this person.
    hidden = answer.action == "edit" and is_secret(user, approval)
    if answer.value is NOTHING or hidden:
        return Proposal()
    if action.rewrite is None:
        return Proposal(value=answer.value)
    asked = approval.asked
    edited = replace(asked, payload=action.rewrite(asked.payload, answer.value), stored=None)
    in_its_form = action.form_schema and json_diff.changes(
        action.initial, action.whole(answer.value)
    )
    changes = tuple(in_its_form or _changes(question, asked, edited))
    verdicts = tuple(verdicts_of(question, answer.action, answer.value))
    if len(changes) > MOST_CHANGES:
        return Proposal((), verdicts, NOTHING if verdicts else answer.value)
    new_amount = bool(approval.amount) and Decimal(approval.amount) != question.amount
    return Proposal(changes, verdicts, new_amount=new_amount)


def _changes(question: Question, asked: Asked, edited: Asked) -> Iterator[Change]:
    calls = question.parts.get("calls", [])
    if not calls:
        for change in json_diff.changes(asked.payload, edited.payload):
            # The first key is only where the payload keeps the part that can be edited.
            yield replace(change, path=change.path[1:] or change.path)
        return
    after = read(edited, question.kind).parts["calls"]
    for number, (old, new) in enumerate(zip(calls, after, strict=True), 1):
        name = (f"{number}. {old.name}",) if len(calls) > 1 else ()
        yield from json_diff.changes(old.args, new.args, name)
