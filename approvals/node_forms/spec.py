"""What a form may say, as the API writes it."""

from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext as _
from pydantic import Field, model_validator

from approvals.policies.spec import Name, Strict, checked
from approvals.questions.expected import RESERVED
from approvals.questions.options import MOST_BUTTONS
from workflows.errors import Invalid, Problem
from workflows.lib.json_schema.validation import fault_in
from workflows.lib.values import same


class Answer(Strict):
    name: Annotated[Name, Field(max_length=100)]
    label: Name | None = None
    tone: Literal["approve", "reject"] | None = None
    value: Any

    @model_validator(mode="after")
    def require_an_honest_name(self) -> Self:
        if not self.name.isprintable():
            raise ValueError(_("A name is one line of text."))
        if self.name in RESERVED:
            message = _("Programs may send “%(name)s” with a value of their own. Use another name.")
            raise ValueError(message % {"name": self.name})
        # A rejection needs nobody to agree, so nothing else may pass for one.
        if self.name in ("approve", "reject") and self.tone not in (None, self.name):
            raise ValueError(_("An answer named “%(name)s” has that tone.") % {"name": self.name})
        return self

    def stored(self) -> dict[str, Any]:
        tone = {"tone": self.tone} if self.tone else {}
        return {"name": self.name, "label": self.label or self.name, **tone, "value": self.value}


class FormSpec(Strict):
    workflow: Name
    node: Name | None = None
    answers: Annotated[list[Answer], Field(min_length=1, max_length=MOST_BUTTONS)] | None = None
    # Pydantic's models have a method of that name.
    fields: dict[str, Any] | None = Field(None, alias="schema")

    @model_validator(mode="after")
    def require_one_way_to_answer(self) -> Self:
        if (self.answers is None) == (self.fields is None):
            raise ValueError(_("Give either “answers” or “schema”."))
        if self.fields is not None and (fault := fault_in(self.fields)):
            raise ValueError(_("The schema cannot be used: %(why)s") % {"why": fault})
        answers = [each.stored() for each in self.answers or []]
        for part in ("name", "label"):
            texts = [each[part] for each in answers]
            if twice := next((text for text in texts if texts.count(text) > 1), None):
                raise ValueError(_("Two answers are called “%(name)s”.") % {"name": twice})
        for each in answers:
            # One person's rejection would then do what takes two people to approve.
            alike = (other for other in answers if same(other["value"], each["value"]))
            if any(_rejects(other) != _rejects(each) for other in alike):
                message = _("“%(name)s” sends the same as another answer, but only one rejects.")
                raise ValueError(message % {"name": each["label"]})
        return self

    def definition(self) -> dict[str, Any]:
        if self.answers is None:
            return {"schema": self.fields}
        return {"answers": [each.stored() for each in self.answers]}


def check_form(name: str, data: Any) -> FormSpec:
    """Raises `Invalid`."""
    if name in (".", ".."):  # A browser would read these as steps in the address.
        raise Invalid([Problem(("name",), _("A name needs more than dots."))])
    return checked(FormSpec, name, data)


def _rejects(answer: dict[str, Any]) -> bool:
    return "reject" in (answer["name"], answer.get("tone"))
