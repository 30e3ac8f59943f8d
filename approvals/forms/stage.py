"""The form for one stage of a policy: who decides, and by when."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from approvals.forms.conditions import field_name
from approvals.forms.typed_values import TYPES, read_value, write_number, write_value
from workflows.errors import Refused
from workflows.lib.numbers import read_number

UNITS = {86400: _("days"), 3600: _("hours"), 60: _("minutes"), 1: _("seconds")}
ON_DUE = [
    ("", _("Leave it pending, marked overdue")),
    ("escalate", _("Escalate to more groups")),
    ("action", _("Answer it as the system")),
]
REQUIRED = forms.Field.default_error_messages["required"]


class StageForm(forms.Form):
    name = forms.CharField(label=_("Name of the stage"), required=False)
    groups = forms.MultipleChoiceField(
        label=_("Groups"), required=False, widget=forms.CheckboxSelectMultiple
    )
    approvals_needed = forms.IntegerField(label=_("People who must agree"), min_value=1, initial=1)
    approver_field = field_name(
        _("Approver named by the field"),
        help_text=_(
            "Optional. That person must agree, and be in one of any groups that are ticked."
        ),
    )
    due_in = forms.CharField(label=_("Due after"), required=False)
    due_unit = forms.TypedChoiceField(
        label=_("Unit"), choices=list(UNITS.items()), coerce=int, initial=3600
    )
    on_due = forms.ChoiceField(label=_("When it is due"), required=False, choices=ON_DUE)
    escalate_to = forms.MultipleChoiceField(
        label=_("Escalate to"), required=False, widget=forms.CheckboxSelectMultiple
    )
    action = forms.ChoiceField(label=_("Action"), required=False, initial="reject")
    value = forms.CharField(
        label=_("Its value"), required=False, help_text=_("Optional, such as a reason.")
    )
    value_type = forms.ChoiceField(label=_("Type"), choices=TYPES, initial="text")

    def __init__(
        self, *args: Any, groups: Sequence[str], actions: Mapping[str, str], **more: Any
    ) -> None:
        super().__init__(*args, **more)
        fields: Any = self.fields
        fields["groups"].choices = fields["escalate_to"].choices = [(each, each) for each in groups]
        # A stored action that no item offers is kept, so that the form can say what is wrong.
        stored = {name: name for name in [self.initial.get("action")] if name}
        fields["action"].choices = list(({"reject": _("Reject")} | stored | dict(actions)).items())

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        readers: dict[str, Callable[[str], Any]] = {
            "due_in": lambda text: _whole(float(read_number(text) * given.get("due_unit", 1))),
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
            self.add_error(needed, REQUIRED)
        if needed and given.get("due_in", "") is None:
            self.add_error("due_in", _("What happens when an item is due needs a due time."))
        if not (given.get("groups") or given.get("approver_field")):
            self.add_error("groups", _("Name the groups that decide."))
        return given

    def stage(self) -> dict[str, Any]:
        given = self.cleaned_data
        on_due = {
            "escalate": {"escalate_to": given["escalate_to"]},
            "action": {"action": given["action"], "value": given["value"]},
        }
        return {
            **{name: given[name] for name in ("groups", "approvals_needed", "due_in")},
            **{name: given[name] or None for name in ("name", "approver_field")},
            "on_due": on_due.get(given["on_due"]),
        }


def shown(stage: dict[str, Any]) -> dict[str, Any]:
    """A stage as the form's initial values."""
    on_due = stage["on_due"] or {}
    values = {**stage, **on_due}
    values["on_due"] = "action" if "action" in on_due else "escalate" if on_due else ""
    if "value" in on_due:
        values["value_type"], values["value"] = write_value(on_due["value"])
    if stage["due_in"]:
        seconds = Decimal(str(stage["due_in"]))
        values["due_unit"] = next((unit for unit in UNITS if not seconds % unit), 1)
        values["due_in"] = write_number(seconds / values["due_unit"])
    return values


def _whole(seconds: float) -> int | float:
    return int(seconds) if seconds.is_integer() else seconds
