"""A question's actions, as the forms of the action area."""

import json
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext as _

from approvals.forms import SchemaForm
from approvals.forms.fields.base import Post
from approvals.forms.proposed import action_from, calls_from, proposed_edits
from approvals.forms.sounds_like_no import reads_as_refusal
from approvals.forms.tool_calls import BatchForm, batch_post, form_for, post_of, value_from
from approvals.inbox.quorum import proposal_of
from approvals.models import Approval, Decision
from approvals.questions import NOTHING, Action, Question, kind_of
from workflows.errors import Invalid, Refused
from workflows.lib.values import digest, jsonable

# Actions without fields share one form, so that one comment goes with whichever is pressed.
PLAIN_FORM = "decide-plain"


@dataclass
class Offer:
    question: Question
    action: Action
    position: int
    # The post, if it was for this action.
    data: QueryDict | None = None
    error: str = ""
    # Whether its form is open from the start, as the usual way to answer.
    leads: bool = False
    # The value that the graph refused. The form starts from it, to be corrected.
    refused: Any = NOTHING
    # Another reviewer's proposed edits, which the form starts from. The token in its post says that
    # it did.
    edits: dict[int, Any] = field(default_factory=dict)
    basis: str = ""

    @property
    def form_id(self) -> str:
        return PLAIN_FORM if self.action.schema is None else f"decide-{self.position}"

    @cached_property
    def form(self) -> SchemaForm | BatchForm | None:
        data: Post | None = self.data
        restores = data is None and self.refused is not NOTHING
        if (batch := self.question.batch) and self.call_by_call:
            calls = calls_from(self.question.parts["calls"], self.edits)
            data = batch_post(batch.read(self.refused)) if restores else data
            return BatchForm(calls, data, self.form_id)
        blank = self.action.initial is NOTHING
        action = replace(self.action, initial=self.refused) if blank else self.action
        data = post_of(action, self.refused) if restores and not blank else data
        options = {"id_prefix": self.form_id, "currency": self.question.currency}
        return form_for(action_from(action, self.edits), data, **options)

    @property
    def call_by_call(self) -> bool:
        return self.question.batch is not None and self.action.name == "submit"

    @property
    def is_main(self) -> bool:
        """Whether filling in its form is the usual way to answer the question."""
        is_known = not kind_of(self.question.kind).is_unrecognised
        return self.action.is_main or (self.action.name == "submit" and is_known)

    @property
    def heading(self) -> str:
        if self.call_by_call:
            return _("Decide each call")
        return _("Your answer") if self.is_main else self.action.label

    @property
    def roomy(self) -> bool:
        """Whether the form follows the question on the page, and not at the foot of the pane."""
        edits = self.action.initial is not NOTHING
        return edits or self.is_main or kind_of(self.question.kind).is_free_text

    @property
    def shows_value(self) -> bool:
        """An object beside a button would only puzzle a reviewer, and an admin's label says all."""
        return not (kind_of(self.question.kind).is_form or self.sends.startswith(("{", "[")))

    @property
    def original(self) -> str | None:
        """The text that this action edits, if it edits one."""
        start = action_from(self.action, self.edits).initial
        return start if isinstance(start, str) else None

    @property
    def edited(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def previews(self) -> bool:
        kind = kind_of(self.question.kind)
        sends_as_typed = kind.actions_are_options and self.action.name in ("reply", "revise")
        return self.original is not None or kind.is_unrecognised or sends_as_typed or self.is_unsure

    @property
    def is_unsure(self) -> bool:
        return self.action.may_pass_for_yes

    @property
    def preview_template(self) -> str:
        return (
            "hitl/inbox/preview.html"
            if self.original is None
            else "hitl/inbox/actions/changes.html"
        )

    @property
    def comment(self) -> str:
        return re.sub(r"\r\n?", "\n", self.data.get("comment", "")) if self.data else ""

    @property
    def value(self) -> Any:
        return value_from(self.action, self.form)

    def answer(self) -> tuple[str, Any]:
        """The action's name and value, as the question takes them. Raises `Invalid`."""
        if any(action is self.action for action in self.question.actions):
            return self.action.name, self.value
        [call] = self.question.parts["calls"]
        return "submit", [jsonable(call.decision(self.action.name, self.value))]

    @cached_property
    def sends(self) -> str:
        """Exactly what the workflow would receive, as JSON. Empty while there is no valid value."""
        if self.form is not None and not self.form.is_valid():
            return ""
        try:
            resume = self.question.resume_value(*self.answer())
        except Refused:
            return ""
        return json.dumps(jsonable(resume), ensure_ascii=False)

    @property
    def doubt(self) -> str:
        """For a text that reads as a refusal: a token that confirms this text and no other."""
        if self.is_unsure and self.sends and reads_as_refusal(self.value):
            return digest(self.value)
        return ""

    @property
    def confirmed(self) -> bool:
        return not self.doubt or (
            self.data is not None and self.data.get("confirmed") == self.doubt
        )

    def refuse(self, error: Refused) -> None:
        """Put each of a service's problems beside its field."""
        if self.form is None or not isinstance(error, Invalid):
            self.error = str(error)
            return
        of_comment = [problem for problem in error.problems if problem.path == ("comment",)]
        self.error = " ".join(problem.message for problem in of_comment)
        self.form.add_problems(each for each in error.problems if each not in of_comment)


def offers_of(
    question: Question, data: QueryDict | None = None, refused: Decision | None = None
) -> list[Offer]:
    chosen, actions = data.get("action") if data else None, _actions_of(question)
    offers = [
        Offer(question, action, position, data if action.name == chosen else None)
        for position, action in enumerate(actions)
    ]
    given = (refused.action, refused.value) if refused else ("", None)
    if given[0] == "submit" and question.batch and len(question.parts["calls"]) == 1:
        # A batch of one call is shown as that call, so show the answer to that call too.
        given = question.batch.read(given[1])[0][1:]
    for offer in offers:
        fills_in = offer.is_main and not offer.call_by_call
        offer.leads = chosen is None and (fills_in or len(offers) == 1)
        if given[0] == offer.action.name and given[1] not in (None, NOTHING):
            offer.refused, offer.leads = given[1], chosen is None
    return offers


def actions_template(question: Question) -> str:
    """The graph's own words mean more with the value that each one sends beside it."""
    kind = kind_of(question.kind)
    shows_values = kind.is_unrecognised or kind.actions_are_options
    return "hitl/inbox/actions/options.html" if shows_values else "hitl/inbox/actions.html"


def from_proposal(offers: list[Offer], approval: Approval) -> list[Offer]:
    """The offers, with their edits starting from the proposed ones.

    A form that was shown before the proposal is read against the original, as its sender saw it.
    """
    if not offers or not (edits := proposed_edits(offers[0].question, proposal_of(approval))):
        return offers
    basis = digest(approval.proposal)

    def moves(offer: Offer) -> bool:
        shown = offer.data is None or offer.data.get("basis") == basis
        return shown and not offer.basis and (offer.call_by_call or offer.action.name == "edit")

    return [replace(each, edits=edits, basis=basis) if moves(each) else each for each in offers]


def _actions_of(question: Question) -> list[Action]:
    """A batch of one call is offered as that call."""
    if question.batch is None or len(question.parts["calls"]) > 1:
        return list(question.actions)
    own = {action.name: action for action in question.actions}
    return [own.get(action.name, action) for action in question.parts["calls"][0].actions]
