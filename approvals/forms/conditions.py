"""The editor for a list of conditions."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from approvals.display.sentences import TESTS
from approvals.forms.rows import Rows
from approvals.forms.typed_values import TYPES, read_value, write_value
from approvals.policies.conditions import IN_LIST, ORDERINGS
from workflows.errors import Refused

MOST_CONDITIONS = 50


def field_name(label: Any, **more: Any) -> forms.CharField:
    """The page lists the fields that real items have, under this id."""
    widget = forms.TextInput({"list": "known-fields", "autocomplete": "off"})
    return forms.CharField(label=label, required=False, widget=widget, **more)


class ConditionForm(forms.Form):
    field = field_name(_("Field"))
    op = forms.ChoiceField(label=_("Test"), choices=list(TESTS.items()), initial=">")
    value = forms.CharField(label=_("Value"), required=False, widget=forms.Textarea({"rows": 1}))
    type = forms.ChoiceField(label=_("Type"), choices=TYPES, initial="number")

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
                kind = "text" if given["op"] == IN_LIST else given["type"]
                value = read_value(kind, given["value"], many=many, bound=bound)
                given["condition"] = {"field": given["field"], "op": given["op"], "value": value}
            except Refused as error:
                self.add_error("value", str(error))
        return given


class Conditions(Rows[ConditionForm]):
    def __init__(self, name: str, data: QueryDict | None, stored: list[dict[str, Any]]) -> None:
        super().__init__(
            name, ConditionForm, data, [_row(each) for each in stored] or [{}], MOST_CONDITIONS
        )

    def filled(self) -> list[ConditionForm]:
        return [row for row in self if "condition" in row.cleaned_data]

    def value(self) -> list[dict[str, Any]]:
        return [row.cleaned_data["condition"] for row in self.filled()]


def _row(condition: dict[str, Any]) -> dict[str, Any]:
    op = condition["op"]
    kind, text = write_value(condition["value"], many=op == "in", bound=op in ORDERINGS)
    return {**condition, "type": kind, "value": text}
