"""The form for the order rules. It reads what was typed, and `orders.spec` checks the result."""

import re
from decimal import Decimal
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from approvals.display.sentences import RULE_ACTIONS
from approvals.forms.conditions import Conditions
from approvals.forms.rows import Rows, rebuilt
from approvals.forms.typed_values import write_number
from approvals.order_rules import plain_key, review_limit
from approvals.orders.spec import MOST_LISTS, MOST_RULES, Document
from workflows.errors import Refused
from workflows.lib.money import figure
from workflows.lib.numbers import read_number


def _number(text: str, stored: Any = None, *, is_small: bool = False) -> Any:
    """As text, which is exact. A number that is unchanged stays as it was stored."""
    try:
        # A rate of 1.125 is no thousand.
        number = read_number(text, decimal_mark="." if is_small and "," not in text else None)
    except Refused as error:
        raise forms.ValidationError(str(error)) from None
    return stored if stored is not None and Decimal(str(stored)) == number else f"{number:f}"


def _text(number: Any) -> str:
    return "" if number is None else write_number(Decimal(str(number)))


class SettingsForm(forms.Form):
    limit = forms.CharField(label=_("Review limit"), required=False)
    currency = forms.CharField(
        label=_("Currency"),
        required=False,
        help_text=_("Of the limit and the rules. With none, amounts compare as they are."),
    )
    rates = forms.CharField(
        label=_("Rates"),
        required=False,
        widget=forms.Textarea({"rows": 2, "placeholder": "EUR 0.86"}),
        help_text=_("What one of each other currency is worth, one on each line."),
    )
    sample_percent = forms.CharField(
        label=_("Second looks, in percent"),
        required=False,
        help_text=_("This share of the orders that pass goes to the inbox afterwards."),
    )

    def __init__(self, *args: Any, stored: Document, **more: Any) -> None:
        super().__init__(*args, **more)
        self.stored, hint = stored, _("An order above it is reviewed. If empty, it is %(limit)s.")
        self.fields["limit"].help_text = hint % {"limit": figure(review_limit(), 18)}

    def clean_limit(self) -> Any:
        text = self.cleaned_data["limit"]
        return _number(text, self.stored.get("limit")) if text else None

    def clean_sample_percent(self) -> Any:
        text = self.cleaned_data["sample_percent"].removesuffix("%").strip()
        return _number(text, self.stored.get("sample_percent"), is_small=True) if text else None

    def clean_currency(self) -> str | None:
        return self.cleaned_data["currency"] or None

    def clean_rates(self) -> dict[str, Any]:
        rates = {}
        for line in filter(None, map(str.strip, self.cleaned_data["rates"].splitlines())):
            parts = re.fullmatch(r"([A-Za-z]{3})[\s:=]+(\S.*)", line)
            if not parts or (code := parts[1].upper()) in rates:
                message = _(
                    "Write each currency once, as in “EUR 0.86”. This line is not: %(line)s"
                )
                raise forms.ValidationError(message % {"line": line[:80]})
            rates[code] = _number(parts[2], self.stored.get("rates", {}).get(code), is_small=True)
        return rates


class RuleForm(forms.Form):
    name = forms.CharField(label=_("Name"), required=False)
    action = forms.ChoiceField(
        label=_("Action"), choices=list(RULE_ACTIONS.items()), initial="review"
    )
    conditions: Conditions


class ListForm(forms.Form):
    name = forms.CharField(label=_("Name"), required=False)
    entries = forms.CharField(
        label=_("One on each line"), required=False, widget=forms.Textarea({"rows": 3})
    )


class RulesEditor:
    """`stored` is the document that the form was opened with."""

    def __init__(self, data: QueryDict | None, stored: Document) -> None:
        start = {name: _text(stored.get(name)) for name in ("limit", "sample_percent")}
        start["currency"] = stored.get("currency", "")
        start["rates"] = "\n".join(f"{c} {_text(r)}" for c, r in stored.get("rates", {}).items())
        self.settings = rebuilt(SettingsForm, data, start, stored=stored)
        rules, self._lists = stored.get("rules", []), stored.get("lists", {})
        self.rules = Rows("rules", RuleForm, data, rules, MOST_RULES)
        for number, form in self.rules.forms.items():
            name = f"{form.prefix}-when"
            was_shown = data is not None and f"{name}:rows" in data
            when = rules[number]["when"] if number < len(rules) else []
            form.conditions = Conditions(name, data if was_shown else None, when)
        lists = [{"name": n, "entries": "\n".join(map(str, e))} for n, e in self._lists.items()]
        self.lists = Rows("lists", ListForm, data, lists, MOST_LISTS)

    def is_valid(self) -> bool:
        parts: list[Any] = [self.settings, self.rules, self.lists]
        if sum(not each.is_valid() for each in parts + [rule.conditions for rule in self.rules]):
            return False
        names = set()
        for form in self._filled_lists():
            if (name := form.cleaned_data["name"]) in names:
                form.add_error("name", _("Another list has this name."))
            names.add(name)
        for each in (*self._filled_rules(), *self._filled_lists()):
            if each.cleaned_data.get("name") == "":
                each.add_error("name", forms.Field.default_error_messages["required"])
        return self.rules.is_valid() and self.lists.is_valid()

    def read(self) -> Document:
        """As the API takes it."""
        rules = [
            each.cleaned_data | {"when": each.conditions.value()} for each in self._filled_rules()
        ]
        lists = {e.cleaned_data["name"]: self._entries(e) for e in self._filled_lists()}
        return self.settings.cleaned_data | {"lists": lists, "rules": rules}

    def show(self, path: tuple[str | int, ...], message: str) -> None:
        """Put one of the service's objections beside the field that it is about."""
        match path:
            case ("rules", int(place), "when", int(index), *rest):
                row = self._filled_rules()[place].conditions.filled()[index]
                row.add_error("field" if rest == ["field"] else "value", message)
            case ("rules", int(place), *_):
                self._filled_rules()[place].add_error("name", message)
            case (str(name), *_) if name in self.settings.fields:
                self.settings.add_error(name, message)
            case _:
                self.settings.add_error(None, message)

    def _filled_rules(self) -> list[RuleForm]:
        """A row that was added and left blank is no rule."""
        return [e for e in self.rules if e["name"].value() or e.conditions.filled()]

    def _filled_lists(self) -> list[ListForm]:
        return [e for e in self.lists if e["name"].value() or e.cleaned_data["entries"]]

    def _entries(self, form: ListForm) -> list[Any]:
        """Each once. One that is unchanged stays as it was stored, as it may be a number."""
        stored = {str(each): each for each in self._lists.get(form.cleaned_data["name"], [])}
        lines = map(str.strip, form.cleaned_data["entries"].splitlines())
        return list({plain_key(each): stored.get(each, each) for each in lines if each}.values())
