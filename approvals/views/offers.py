"""A question's actions, as the forms of the action area."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.http import QueryDict

from approvals.forms import MISSING, SchemaForm
from approvals.questions import NOTHING, Action, Question
from approvals.views.refusals import reads_as_refusal
from workflows.errors import Invalid, Refused
from workflows.values import digest, jsonable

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

    @property
    def form_id(self) -> str:
        return PLAIN_FORM if self.action.schema is None else f"decide-{self.position}"

    @cached_property
    def form(self) -> SchemaForm | None:
        action = self.action
        if action.schema is None:
            return None
        return SchemaForm(
            action.schema,
            self.data,
            initial=MISSING if action.initial is NOTHING else action.initial,
            required=action.required,
            id_prefix=self.form_id,
        )

    @property
    def comment(self) -> str:
        return re.sub(r"\r\n?", "\n", self.data.get("comment", "")) if self.data else ""

    @property
    def value(self) -> Any:
        return NOTHING if self.form is None or self.form.value is MISSING else self.form.value

    @cached_property
    def sends(self) -> str:
        """Exactly what the workflow would receive, as JSON. Empty while there is no valid value."""
        if self.form is not None and not self.form.is_valid():
            return ""
        try:
            resume = self.question.resume_value(self.action.name, self.value)
        except Refused:
            return ""
        return json.dumps(jsonable(resume), ensure_ascii=False)

    @property
    def doubt(self) -> str:
        """For a text that reads as a refusal: a token that confirms this text and no other."""
        if self.question.kind == "open" and self.sends and reads_as_refusal(self.value):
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


def offers_of(question: Question, data: QueryDict | None = None) -> list[Offer]:
    chosen = data.get("action") if data else None
    return [
        Offer(question, action, position, data if action.name == chosen else None)
        for position, action in enumerate(question.actions)
    ]
