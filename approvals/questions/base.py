"""The one model of a question. Forms, the API and decisions know nothing else about payloads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import Enum
from typing import Any, Final, Literal

from django.utils.translation import gettext as _

from workflows.errors import Invalid, Problem
from workflows.lib import json_schema, strict_json
from workflows.lib.json_schema import Schema
from workflows.lib.values import jsonable, part


class Nothing(Enum):
    """No value was given, which is not the same as null."""

    NOTHING = "nothing"


class Effect(Enum):
    """What an action does if it does not resume the graph with a value."""

    CANCEL_RUN = "cancel"


NOTHING: Final = Nothing.NOTHING
Tone = Literal["approve", "reject", "neutral"]


@dataclass(frozen=True)
class Asked:
    """What the graph asked, as plain JSON."""

    payload: Any
    schema: Schema | None = None
    node: str = ""
    is_breakpoint: bool = False
    # The argument schemas of the graph's tools that the payload names.
    tools: dict[str, Schema] = field(default_factory=dict)
    # The payload as the graph gave it, where that holds more than JSON can say.
    stored: bytes | None = None
    # See `Pause.expects`.
    expects: Any = None
    # The form that an admin has given it. See `Approval.form`.
    form: dict[str, Any] | None = None
    # See `Approval.known`.
    known: dict[str, Any] | None = None

    @property
    def fields(self) -> dict[str, Any]:
        """The payload if it is an object, so that a reader can look for keys in any payload."""
        return self.payload if isinstance(self.payload, dict) else {}

    def original(self, *path: str | int) -> Any:
        """The real object behind a part of the payload, for answers that send it back."""
        from workflows.checkpoints.codec import PLAIN_SERDE, BlockedType, decode

        if not self.stored:
            return part(self.payload, *path)
        try:
            return part(decode(self.stored), *path)
        except BlockedType:
            # Strict mode allows a class only inside its graph. Its fields stand in for it here.
            return part(decode(self.stored, PLAIN_SERDE), *path)


@dataclass(frozen=True)
class Action:
    name: str
    label: str
    # Turns the checked value, or NOTHING, into the resume value. It may raise `Invalid`.
    resume: Callable[[Any], Any]
    # None for an action that takes no value.
    schema: Schema | None = None
    required: bool = True
    initial: Any = NOTHING
    tone: Tone = "neutral"
    help: str = ""
    # Turns what a form of `schema` and `initial` gives into the decision's value.
    from_form: Callable[[Any], Any] = lambda value: value
    # For an edit: takes the payload and the value, and gives the payload as edited. Policies are
    # matched against that.
    rewrite: Callable[[Any, Any], Any] | None = None
    # For an edit of an object: whether its value may name only some of the fields.
    partial: bool = False
    # Whether it is a refusal under another name than "reject", and so needs nobody to agree.
    refuses: bool = False
    # Whether we cannot tell that the graph takes it for a refusal, whatever it is called.
    is_unproven: bool = False
    # Whether filling in its form is the usual way to answer, as it is for most that are "submit".
    is_main: bool = False
    # Whether the graph might take any text for a yes, so that one which reads as a no is queried.
    may_pass_for_yes: bool = False
    # For an edit: the fields whose new values cannot be foreseen, given the edit's value.
    unforeseen: Callable[[Any], Sequence[str]] = lambda value: ()
    # For a form whose fields are not the value's own: its schema, and the reverse of `from_form`.
    form_schema: Schema | None = None
    to_form: Callable[[Any], Any] = lambda value: value
    # Values that might give a resume value, where `read_back` could not guess them.
    values_for: Callable[[Any], Sequence[Any]] = lambda resume: ()

    @property
    def is_refusal(self) -> bool:
        """A refusal settles an item, with nobody else's agreement."""
        return (self.name == "reject" or self.refuses) and not self.is_unproven

    def whole(self, value: Any) -> Any:
        """An edit's value, with the fields that a partial one leaves as they were."""
        value = self.to_form(value)
        return self.initial | value if self.partial and isinstance(self.initial, dict) else value

    def answer(self, value: Any = NOTHING) -> Any:
        """Check the value, and make the resume value from it."""
        return self.resume(_checked(self, value))


@dataclass(frozen=True)
class Batch:
    """What is special about a question whose `submit` decides several calls."""

    # For a valid value of `submit`: whether it rejects each call.
    rejects: Callable[[Any], list[bool]]
    amounts: Sequence[tuple[str, Decimal]]
    # For the same: each call, with the name and the value of the action that it was given.
    read: Callable[[Any], Sequence[tuple[Any, str, Any]]]


@dataclass(frozen=True)
class Question:
    kind: str
    title: str
    actions: tuple[Action, ...]
    # One line for the queue.
    summary: str = ""
    # The parts that the kind's template gives a place of their own.
    parts: dict[str, Any] = field(default_factory=dict)
    # The rest of the payload, shown as labelled details.
    details: Any = None
    amount: Decimal | None = None
    currency: str = ""
    admins_only: bool = False
    # What every resume value must satisfy.
    response_schema: Schema | None = None
    # Whether the resume value, an object, also tells the graph who decided and their comment.
    signed: bool = False
    # Where policies look for a field that the payload itself lacks.
    facts: Any = None
    batch: Batch | None = None
    # Tool calls that would run next, each with `name` and `args`. Policies look at these too.
    next_calls: Sequence[dict[str, Any]] = ()
    # Actions that are not offered, but that programs written for an earlier release may send.
    unlisted: tuple[Action, ...] = ()
    # The kind whose template shows it, where only the actions are its own kind's.
    shown_as: str = ""
    # Turns a client's resume value into the one that we would send, where its protocol has several
    # spellings for one answer. It may raise `Invalid`.
    respelt: Callable[[Any], Any] = lambda resume: resume

    def amounts(self) -> Sequence[tuple[str, Decimal]]:
        """Each sum of money at stake, with its currency."""
        if self.batch:
            return self.batch.amounts
        return [] if self.amount is None else [(self.currency, self.amount)]

    @property
    def stage(self) -> str | None:
        """For a question about a tool: whether the tool has run yet."""
        if "calls" not in self.parts and "tool" not in self.parts:
            return None
        return "after_tool" if self.kind == "tool_result" else "before_tool"

    @property
    def template(self) -> str:
        return f"hitl/inbox/kinds/{self.shown_as or self.kind}.html"

    @property
    def can_reject(self) -> bool:
        return any(action.name == "reject" or action.refuses for action in self.actions)

    def action(self, name: str) -> Action:
        offered = any(each.name == name for each in self.actions)
        unlisted = [each for each in self.unlisted if each.name == name and not offered]
        return pick(unlisted or self.actions, name)

    def resume_value(
        self, name: str, value: Any = NOTHING, *, by: str | None = None, comment: str = ""
    ) -> Any:
        """What the graph will receive for this answer. Raises `Invalid` or `TooLarge`."""
        resume = self.action(name).answer(value)
        if self.signed:
            said = "\n\n".join(filter(None, [resume.get("comment"), comment]))
            resume = {**resume, "comment": said, "decided_by": by}
        if self.response_schema is None or resume is Effect.CANCEL_RUN:
            return resume
        if faults := json_schema.problems(jsonable(resume), self.response_schema):
            raise Invalid(faults)
        return resume


@dataclass(frozen=True)
class Kind:
    name: str
    # For the inbox's filter, which translates it.
    label: str
    # Whether a payload says that it is of this kind.
    claims: Callable[[Asked], bool]
    # None if the payload lacks what the kind needs. A policy may ask for a kind that the payload
    # does not claim, so a reader needs as little as it can.
    read: Callable[[Asked], Question | None]

    # Code outside this package goes by these flags, never by a kind's name.
    # Its actions are the graph's own options. One that is called "approve" means nothing to us.
    actions_are_options: bool = False
    # We cannot tell which answers the graph expects, so the form shows what it would send.
    is_unrecognised: bool = False
    # It asks for a text and nothing else.
    is_free_text: bool = False
    # What is reviewed is one text, so an edit is shown word by word.
    is_one_text: bool = False
    # Its payload holds a tool's result, which only those who decide it and auditors may read.
    hides_result: bool = False
    # An answer holds only for the details that were shown, and edits only the editable ones.
    binds_details: bool = False
    # It asks whether a fork may start, and belongs to no node.
    starts_fork: bool = False
    # A developer's pause. Going on from it approves nothing.
    is_debugging: bool = False
    # Our own code asks it and reads its answer, so no policy can have it read as another kind.
    is_ours: bool = False
    # Its answers are a library's, so no admin's form can replace them.
    has_protocol: bool = False
    # Its payload is of its author's own making, so a form that names no node applies to it.
    is_made_up: bool = False
    # Its actions are an admin's form, whose tones can be trusted.
    is_form: bool = False
    # It asks whether an order may be executed.
    is_order: bool = False
    # What it asks about has already happened, so other items come first.
    holds_nothing_up: bool = False


def with_actions(shown: Question, kind: str, actions: Sequence[Action]) -> Question:
    """A question that looks like `shown`, and is answered in another way."""
    looks = shown.shown_as or shown.kind
    return replace(
        shown,
        kind=kind,
        shown_as=looks,
        actions=tuple(actions),
        batch=None,
        respelt=lambda resume: resume,
    )


def pick(actions: Sequence[Action], name: str) -> Action:
    for action in actions:
        if action.name == name:
            return action
    words = {"name": name[:80], "offered": ", ".join(action.name for action in actions)[:300]}
    raise Invalid(_("“%(name)s” is not offered here. Choose from: %(offered)s.") % words)


def _checked(action: Action, value: Any) -> Any:
    # Many clients send null for a value that they leave out.
    if value is None and (action.schema is None or not action.required):
        value = NOTHING
    if action.schema is None:
        if value is not NOTHING:
            # Dropping it would let an edit pass as a plain approval of the original.
            raise Invalid(_("“%(name)s” takes no value.") % {"name": action.name})
    elif value is NOTHING:
        if action.required:
            raise Invalid([Problem((), _("“%(name)s” needs a value.") % {"name": action.name})])
    else:
        strict_json.require_storable(value)
        if faults := json_schema.problems(value, action.schema):
            raise Invalid(faults)
    return value
