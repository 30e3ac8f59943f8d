"""Checks and saves policies, for the API and the admin alike."""

from typing import Annotated, Any, Literal, Self, TypeVar

from django.contrib.auth.models import Group
from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import AfterValidator, BaseModel, Field, ValidationError, model_validator

from approvals import audit
from approvals.conf import REVIEWERS
from approvals.models import Policy, Priority
from approvals.policies.conditions import ORDERINGS
from approvals.questions import names_where
from approvals.questions.helpers import as_number
from workflows.db.user_model import User
from workflows.errors import Invalid, NotFound, Problem
from workflows.graphs.inputs.type_hints import problems_in
from workflows.lib import strict_json
from workflows.lib.values import column_text

YEAR = 365 * 24 * 3600
Scalar = str | bool | int | float | None


def _plain(text: str) -> str:
    if text != column_text(text).strip() or not text:
        raise ValueError(_("This must be text with no space at either end."))
    return text


Name = Annotated[str, Field(max_length=200), AfterValidator(_plain)]
GroupNames = Annotated[
    list[Annotated[Name, Field(max_length=150)]], Field(min_length=1, max_length=50)
]


class Strict(BaseModel, extra="forbid", strict=True):
    pass


S = TypeVar("S", bound=Strict)


class Condition(Strict):
    field: Name
    op: Literal["=", "!=", ">", ">=", "<", "<=", "in"]
    value: Any

    @model_validator(mode="after")
    def require_a_fitting_value(self) -> Self:
        if self.op in ORDERINGS and as_number(self.value) is None:
            raise ValueError(_("“%(op)s” needs a number.") % {"op": self.op})
        values = self.value if self.op == "in" else [self.value]
        if not isinstance(values, list) or not values:
            raise ValueError(_("“in” needs a list of values."))
        if not all(isinstance(each, Scalar) for each in values):
            raise ValueError(_("Compare with text, a number, true, false or null."))
        return self


class OnDue(Strict):
    escalate_to: GroupNames | None = None
    action: Name | None = None
    value: Any = None

    @model_validator(mode="after")
    def require_one_thing(self) -> Self:
        if bool(self.escalate_to) == bool(self.action) or (
            self.escalate_to and self.value is not None
        ):
            raise ValueError(_("Give either groups to escalate to, or an action."))
        return self


class PolicySpec(Strict):
    """A policy as the API writes it."""

    workflow: Name
    node: Name | None = None
    order: int = Field(0, gt=-(2**31), lt=2**31)
    when: list[Condition] = Field([], max_length=50)
    groups: GroupNames = [REVIEWERS]
    approvals_needed: int = Field(1, ge=1, le=100)
    allow_self: bool = False
    priority: Literal["urgent", "high", "normal", "low"] = "normal"
    due_in: Annotated[int | float, Field(gt=0, le=10 * YEAR)] | None = None
    on_due: OnDue | None = None
    kind: str | None = None

    @model_validator(mode="after")
    def require_sense(self) -> Self:
        if self.on_due and not self.due_in:
            raise ValueError(_("What happens when an item is due needs a due time."))
        if self.on_due and self.approvals_needed > 1 and self.on_due.action not in (None, "reject"):
            raise ValueError(_("Where several people must agree, a deadline can only reject."))
        if self.kind is not None and self.kind not in readable_kinds():
            raise ValueError(
                _("The kind is one of: %(kinds)s.") % {"kinds": ", ".join(readable_kinds())}
            )
        return self


def readable_kinds() -> list[str]:
    return names_where(lambda kind: not (kind.is_ours or kind.is_form))


def check_policy(name: str, data: Any) -> PolicySpec:
    return checked(PolicySpec, name, data)


def checked(spec: type[S], name: str, data: Any) -> S:
    """Raises `Invalid`. What was read back from the API may still hold its `name`."""
    if not name or name != column_text(name, 100).strip() or "/" in name:
        message = _("A name is 1 to 100 characters, with no slash.")
        raise Invalid([Problem(("name",), message)])
    strict_json.require_storable(data)
    if isinstance(data, dict) and data.get("name") == name:
        data = {key: value for key, value in data.items() if key != "name"}
    try:
        return spec.model_validate(data)
    except ValidationError as error:
        raise Invalid(problems_in(error)) from None


@transaction.atomic
def save_policy(name: str, data: Any, actor: User | None = None) -> Policy:
    """Create or replace it, and any group that it names. Open items keep the rules they have."""
    spec = check_policy(name, data)
    on_due = spec.on_due or OnDue.model_construct()
    fields = spec.model_dump(
        include={"workflow", "order", "when", "approvals_needed", "allow_self", "due_in"}
    )
    policy, _created = Policy.objects.update_or_create(
        name=name,
        defaults={
            **fields,
            "node": spec.node or "",
            "kind": spec.kind or "",
            "priority": Priority[spec.priority.upper()],
            "default_action": on_due.model_dump(exclude_none=True) if on_due.action else None,
        },
    )
    policy.groups.set(_groups(spec.groups))
    policy.escalate_to.set(_groups(on_due.escalate_to or []))
    audit.record("policy.saved", actor, workflow=policy.workflow, data=describe(policy))
    return policy


@transaction.atomic
def delete_policy(name: str, actor: User | None = None) -> dict[str, Any]:
    """Returns the policy as it was."""
    if not (policy := Policy.objects.select_for_update().filter(name=column_text(name)).first()):
        raise NotFound(_("There is no such policy."))
    was = describe(policy)
    policy.delete()
    audit.record("policy.deleted", actor, workflow=policy.workflow, data=was)
    return was


def describe(policy: Policy) -> dict[str, Any]:
    escalate_to = sorted(group.name for group in policy.escalate_to.all())
    due_in = policy.due_in
    return {
        "name": policy.name,
        "workflow": policy.workflow,
        "node": policy.node or None,
        "order": policy.order,
        "when": policy.when,
        "groups": sorted(group.name for group in policy.groups.all()),
        "approvals_needed": policy.approvals_needed,
        "allow_self": policy.allow_self,
        "priority": Priority(policy.priority).name.lower(),
        "due_in": int(due_in) if due_in and due_in == int(due_in) else due_in,
        "on_due": {"escalate_to": escalate_to} if escalate_to else policy.default_action,
        "kind": policy.kind or None,
    }


def _groups(names: list[str]) -> list[Group]:
    return [Group.objects.get_or_create(name=name)[0] for name in names]
