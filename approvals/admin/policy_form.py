"""The form for a policy. It reads what was typed, and `policies.editing` checks the result."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from approvals.admin.policy_values import TYPES, read_value, write_number, write_value
from approvals.conf import REVIEWERS
from approvals.models import Policy, Priority
from approvals.policies.conditions import ORDERINGS
from approvals.policies.editing import readable_kinds
from workflows.errors import Refused
from workflows.lib.numbers import read_number

UNITS = {86400: _("days"), 3600: _("hours"), 60: _("minutes"), 1: _("seconds")}
TESTS = {
    ">": _("is above"),
    ">=": _("is at least"),
    "<": _("is below"),
    "<=": _("is at most"),
    "=": _("is"),
    "!=": _("is not"),
    "in": _("is one of"),
}
ON_DUE = [
    ("", _("Leave it pending, marked overdue")),
    ("escalate", _("Escalate to more groups")),
    ("action", _("Answer it as the system")),
]
NEW = {
    "order": 0,
    "groups": [REVIEWERS],
    "approvals_needed": 1,
    "priority": "normal",
    "due_unit": 3600,
    "action": "reject",
    "value_type": "text",
}


def _suggesting(name: str) -> forms.TextInput:
    return forms.TextInput({"list": name, "autocomplete": "off"})


class ConditionForm(forms.Form):
    field = forms.CharField(label=_("Field"), required=False)
    op = forms.ChoiceField(label=_("Test"), choices=list(TESTS.items()), initial=">")
    type = forms.ChoiceField(label=_("Type"), choices=TYPES, initial="number")
    value = forms.CharField(label=_("Value"), required=False, widget=forms.Textarea({"rows": 1}))

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if self.errors or not (given["field"] or given["value"]):
            return {}
        for name in [name for name in ("field", "value") if not given[name]]:
            self.add_error(name, forms.Field.default_error_messages["required"])
        if (bound := given["op"] in ORDERINGS) and given["type"] != "number":
            self.add_error("type", _("This test compares numbers."))
        if not self.errors:
            many = given["op"] == "in"
            try:
                value = read_value(given["type"], given["value"], many=many, bound=bound)
                given["condition"] = {"field": given["field"], "op": given["op"], "value": value}
            except Refused as error:
                self.add_error("value", str(error))
        return given


Conditions = forms.formset_factory(ConditionForm, max_num=50, validate_max=True, can_delete=True)


class PolicyForm(forms.Form):
    name = forms.CharField(label=_("Name"))
    workflow = forms.CharField(
        label=_("Workflow"),
        widget=_suggesting("workflows"),
        help_text=_("Pick one, or type the name of one that is not served yet."),
    )
    node = forms.CharField(
        label=_("Node"),
        required=False,
        widget=_suggesting("nodes"),
        help_text=_("Leave it empty for every node."),
    )
    order = forms.IntegerField(
        label=pgettext_lazy("of policies", "Order"),
        help_text=_("The matching policy with the lowest number applies."),
    )
    groups = forms.MultipleChoiceField(label=_("Groups"), widget=forms.CheckboxSelectMultiple)
    approvals_needed = forms.IntegerField(label=_("People who must agree"), min_value=1)
    allow_self = forms.BooleanField(
        label=_("The person who started the run may approve it"), required=False
    )
    priority = forms.ChoiceField(
        label=_("Priority"), choices=[(each.name.lower(), each.label) for each in Priority]
    )
    due_in = forms.CharField(label=_("Due after"), required=False)
    due_unit = forms.TypedChoiceField(
        choices=list(UNITS.items()), coerce=int, widget=forms.Select({"aria-label": _("Unit")})
    )
    on_due = forms.ChoiceField(
        label=_("When it is due"), required=False, choices=ON_DUE, widget=forms.RadioSelect
    )
    escalate_to = forms.MultipleChoiceField(
        label=_("Escalate to"), required=False, widget=forms.CheckboxSelectMultiple
    )
    action = forms.CharField(label=_("Action"), required=False, widget=_suggesting("actions"))
    value = forms.CharField(
        label=_("Its value"), required=False, help_text=_("Optional, such as a reason.")
    )
    value_type = forms.ChoiceField(choices=TYPES, widget=forms.Select({"aria-label": _("Type")}))
    kind = forms.ChoiceField(
        label=_("Read the question as"),
        required=False,
        choices=lambda: [
            ("", _("The kind that its payload names")),
            *((k, k) for k in readable_kinds()),
        ],
    )

    def __init__(self, data: Any, stored: dict[str, Any] | None) -> None:
        """`stored` is what `describe` gave for the policy, or None for a new one."""
        super().__init__(data, initial=NEW | (_shown(stored) if stored else {}), label_suffix="")
        rows = [_row(each) for each in stored["when"]] if stored else []
        self.conditions = Conditions(data, prefix="when", initial=rows)
        self.fields["name"].disabled = stored is not None
        groups = [(name, name) for name in Group.objects.values_list("name", flat=True)]
        for name in ("groups", "escalate_to"):
            self.fields[name].choices = sorted(groups)  # type: ignore[attr-defined]

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if not self.fields["name"].disabled and Policy.objects.filter(name=name).exists():
            raise forms.ValidationError(_("There is already a policy with this name."))
        return name

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        readers: dict[str, Callable[[str], Any]] = {
            "due_in": lambda text: float(read_number(text) * given.get("due_unit", 1)),
            "value": lambda text: read_value(given.get("value_type", "text"), text),
        }
        if given.get("on_due") != "action":
            del readers["value"]
        for name, read in readers.items():
            try:
                given[name] = read(given[name]) if given.get(name) else None
            except Refused as error:
                self.add_error(name, str(error))
        needed = {"escalate": "escalate_to", "action": "action"}.get(given.get("on_due", ""))
        if needed and not given.get(needed):
            self.add_error(needed, forms.Field.default_error_messages["required"])
        return given

    def is_valid(self) -> bool:
        return all([super().is_valid(), self.conditions.is_valid()])

    def rows(self) -> list[ConditionForm]:
        kept = (row for row in self.conditions if row not in self.conditions.deleted_forms)
        return [row for row in kept if "condition" in row.cleaned_data]

    def policy(self) -> dict[str, Any]:
        """The form's values as the dict that `save_policy` takes."""
        given = self.cleaned_data
        plain = ("workflow", "order", "groups", "approvals_needed", "allow_self", "priority")
        on_due = {
            "escalate": {"escalate_to": given["escalate_to"]},
            "action": {"action": given["action"], "value": given["value"]},
        }
        return {
            **{name: given[name] for name in (*plain, "due_in")},
            **{name: given[name] or None for name in ("node", "kind")},
            "when": [row.cleaned_data["condition"] for row in self.rows()],
            "on_due": on_due.get(given["on_due"]),
        }

    def show(self, path: tuple[str | int, ...], message: str) -> None:
        """Put one of the service's objections beside the field that it is about."""
        match path:
            case ("when", int(index), *rest):
                self.rows()[index].add_error("field" if rest == ["field"] else "value", message)
            case ("on_due", str(name), *_) | (str(name), *_) if name in self.fields:
                self.add_error(name, message)
            case ():  # The rules that span fields are all about the deadline.
                self.add_error("on_due", message)
            case _:
                self.add_error(None, message)


def _row(condition: dict[str, Any]) -> dict[str, Any]:
    op = condition["op"]
    kind, text = write_value(condition["value"], many=op == "in", bound=op in ORDERINGS)
    return {**condition, "type": kind, "value": text}


def _shown(stored: dict[str, Any]) -> dict[str, Any]:
    on_due = stored["on_due"] or {}
    shown = {**stored, **on_due}
    shown["on_due"] = "action" if "action" in on_due else "escalate" if on_due else ""
    if "value" in on_due:
        shown["value_type"], shown["value"] = write_value(on_due["value"])
    if stored["due_in"]:
        seconds = Decimal(str(stored["due_in"]))
        shown["due_unit"] = next((unit for unit in UNITS if not seconds % unit), 1)
        shown["due_in"] = write_number(seconds / shown["due_unit"])
    return shown
