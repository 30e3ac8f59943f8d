"""What a policy may say, as the API writes it."""

from typing import Annotated, Any, Literal, Self, TypeVar

from django.utils.translation import gettext as _
from pydantic import AfterValidator, BaseModel, Field, ValidationError, model_validator

from approvals.conf import REVIEWERS
from approvals.policies.conditions import IN_LIST, ORDERINGS
from approvals.questions import names_where
from approvals.questions.helpers import as_number
from workflows.errors import Invalid, Problem
from workflows.graphs.inputs.model_errors import problems_in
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
SomeGroups = Annotated[list[Annotated[Name, Field(max_length=150)]], Field(max_length=50)]
Seconds = Annotated[int | float, Field(gt=0, le=10 * YEAR)]


class Strict(BaseModel, extra="forbid", strict=True):
    pass


S = TypeVar("S", bound=Strict)


class Condition(Strict):
    field: Name
    op: Literal["=", "!=", ">", ">=", "<", "<=", "in", "in_list"]
    value: Any

    @model_validator(mode="after")
    def require_a_fitting_value(self) -> Self:
        if self.op in ORDERINGS and as_number(self.value) is None:
            raise ValueError(_("“%(op)s” needs a number.") % {"op": self.op})
        if self.op == IN_LIST and not (isinstance(self.value, str) and self.value):
            raise ValueError(_("“in_list” needs the name of a list."))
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


class Stage(Strict):
    name: Annotated[Name, Field(max_length=100)] | None = None
    groups: SomeGroups = []
    approver_field: Name | None = None
    approvals_needed: int = Field(1, ge=1, le=100)
    due_in: Seconds | None = None
    on_due: OnDue | None = None

    @model_validator(mode="after")
    def require_somebody(self) -> Self:
        _require_deciders(self.groups, self.approver_field, self.approvals_needed)
        return self


def _require_deciders(groups: list[str], approver_field: str | None, needed: int) -> None:
    if not (groups or (approver_field and needed == 1)):
        raise ValueError(_("Name the groups that decide."))


class PolicySpec(Strict):
    """A policy as the API writes it."""

    workflow: Name
    node: Name | None = None
    order: int = Field(0, gt=-(2**31), lt=2**31)
    when: list[Condition] = Field([], max_length=50)
    groups: SomeGroups = [REVIEWERS]
    approvals_needed: int = Field(1, ge=1, le=100)
    allow_self: bool = False
    priority: Literal["urgent", "high", "normal", "low"] = "normal"
    due_in: Seconds | None = None
    on_due: OnDue | None = None
    kind: str | None = None
    additional: bool = False
    approver_field: Name | None = None
    stages: list[Stage] = Field([], max_length=10)

    @model_validator(mode="after")
    def require_sense(self) -> Self:
        if (self.stages or self.approver_field) and "groups" not in self.model_fields_set:
            self.groups = []
        if not self.stages:
            _require_deciders(self.groups, self.approver_field, self.approvals_needed)
        steps = steps_of(self.model_dump())
        several = sum(each["approvals_needed"] for each in steps) > 1
        for each in steps:
            if each["on_due"] and not each["due_in"]:
                raise ValueError(_("What happens when an item is due needs a due time."))
            if several and (each["on_due"] or {}).get("action") not in (None, "reject"):
                raise ValueError(_("Where several people must agree, a deadline can only reject."))
        if self.kind is not None and self.kind not in readable_kinds():
            raise ValueError(
                _("The kind is one of: %(kinds)s.") % {"kinds": ", ".join(readable_kinds())}
            )
        return self


def steps_of(policy: dict[str, Any]) -> list[dict[str, Any]]:
    """Its stages, or itself as the only one. Its own deadline is that of each stage without one."""
    own = {name: policy[name] for name in Stage.model_fields if name != "name"} | {"name": None}
    if not policy["stages"]:
        return [own]
    named = [own | {"groups": [], "approvals_needed": 1}] if policy["approver_field"] else []
    return named + [
        each | {name: each[name] or policy[name] for name in ("due_in", "on_due")}
        for each in policy["stages"]
    ]


def groups_in(policy: dict[str, Any]) -> list[Any]:
    steps = steps_of(policy)
    escalations = [(each["on_due"] or {}).get("escalate_to") or [] for each in steps]
    return list(
        dict.fromkeys(g for each in [*(s["groups"] for s in steps), *escalations] for g in each)
    )


def readable_kinds() -> list[str]:
    return names_where(lambda kind: not (kind.is_ours or kind.is_form))


def check_policy(name: str, data: Any) -> PolicySpec:
    return checked(PolicySpec, name, data)


def checked(spec: type[S], name: str, data: Any) -> S:
    """Raises `Invalid`. What was read back from the API may still hold `name` and `warnings`."""
    if not name or name != column_text(name, 100).strip() or "/" in name:
        message = _("A name is 1 to 100 characters, with no slash.")
        raise Invalid([Problem(("name",), message)])
    if isinstance(data, dict):
        data = {k: v for k, v in data.items() if k != "warnings" and (k, v) != ("name", name)}
    return validated(spec, data)


def validated(spec: type[S], data: Any) -> S:
    strict_json.require_storable(data)
    try:
        return spec.model_validate(data)
    except ValidationError as error:
        raise Invalid(problems_in(error)) from None
