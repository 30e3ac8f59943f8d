"""The forms by which a person sends a file, and says how to read it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.questions.labels import label, workflow_label
from workflows.graphs import registry
from workflows.graphs.workflow import Workflow
from workflows.imports.columns import as_text
from workflows.imports.names import NUMBERS, squeeze, type_of
from workflows.imports.tables import Options, Table
from workflows.lib.json_schema import resolve
from workflows.lib.json_schema.messages import spell
from workflows.lib.phrasebook import phrasebook_of

SAMPLES = 5
MATCHING = {
    "key": gettext_lazy("Key column"),
    "combine": gettext_lazy("Combine rows with the same key"),
    "only": gettext_lazy("Read only the rows where"),
    "sum": gettext_lazy("Add up"),
    "set": gettext_lazy("One value for all rows"),
}


class PageOptions(Options):
    def control(self, option: str) -> str:
        if option in MATCHING:
            return _("“%(label)s”, under “Match the columns”") % {"label": MATCHING[option]}
        if option == "map":
            return _("“Match the columns”")
        label = ReadingForm.base_fields[option].label
        return _("“%(label)s”, under “More options”") % {"label": label}


class ReadingForm(forms.Form):
    """For a file that can be read in more than one way."""

    decimal_mark = forms.ChoiceField(
        label=gettext_lazy("Decimal mark"),
        choices=[("", gettext_lazy("As the file shows")), (".", "1,234.50"), (",", "1.234,50")],
        required=False,
    )
    hidden_rows = forms.ChoiceField(
        label=gettext_lazy("Hidden rows"),
        choices=[
            ("", gettext_lazy("Ask me")),
            ("skip", gettext_lazy("Skip them")),
            ("read", gettext_lazy("Read them")),
        ],
        required=False,
    )
    quotes = forms.ChoiceField(
        label=gettext_lazy("Quotes"),
        choices=[
            ("", gettext_lazy("As the file shows")),
            ("csv", gettext_lazy("Enclose a cell, which may have several lines")),
            ("text", gettext_lazy("Are part of the text")),
        ],
        required=False,
    )
    encoding = forms.CharField(label=gettext_lazy("Encoding"), required=False)
    header_row = forms.IntegerField(label=gettext_lazy("Header row"), required=False)
    sheet = forms.CharField(label=gettext_lazy("Sheet"), required=False)

    def more_options(self) -> list[forms.BoundField]:
        return [self[name] for name in ReadingForm.base_fields]

    def options(self, **more: Any) -> Options:
        more.update({name: self.cleaned_data.get(name) or None for name in ReadingForm.base_fields})
        return PageOptions(**more)


class UploadForm(ReadingForm):
    workflow = forms.ChoiceField(
        label=gettext_lazy("Workflow"),
        choices=lambda: [(name, workflow_label(name)) for name in registry.workflows()],
    )
    file = forms.FileField(
        label=gettext_lazy("File"),
        help_text=gettext_lazy("CSV, TSV, xlsx, JSON or JSON Lines, up to 200,000 rows and 50 MB."),
    )
    key = forms.CharField(
        label=MATCHING["key"],
        required=False,
        help_text=gettext_lazy(
            "Optional. A column whose values never start two runs. If this is empty, a workflow "
            "that has a key of its own, such as an order's id, uses that."
        ),
    )

    def chosen(self) -> Options:
        return self.options(key=self.cleaned_data["key"] or None)


class ColumnsForm(ReadingForm):
    """`table` is the file as read with no columns matched. `before` fills the form in."""

    def __init__(self, data: Any, workflow: Workflow, table: Table, before: Options) -> None:
        super().__init__(data, initial={n: getattr(before, n) for n in ReadingForm.base_fields})
        self.workflow, self.table = workflow, table
        self.headings = list(table.columns.values())
        self.samples = [
            [_text(row.cells.get(name)) for name in table.columns] for row in islice(table, SAMPLES)
        ]
        for name in workflow.importable_fields:
            self._add_field(name, before)
        own_key = _("The workflow's own: %(field)s") % {"field": self._label(workflow.natural_key)}
        self._add_column(
            "key", MATCHING["key"], own_key if workflow.natural_key else _("None"), before.key
        )
        self.fields["combine"] = forms.BooleanField(
            label=MATCHING["combine"],
            help_text=_("For a row for each item. Reviewers see one order, with its lines."),
            required=False,
            initial=before.combine,
        )
        column, cell = next(iter(before.only.items()), (None, ""))
        self._add_column("only", MATCHING["only"], _("Read every row"), column)
        self.fields["only_cell"] = forms.CharField(label=_("is"), required=False, initial=cell)

    def of_fields(self) -> Iterator[list[forms.BoundField | None]]:
        """For each of the workflow's fields: its column, its one value, and its "Add up"."""
        for name in self.workflow.importable_fields:
            parts = (f"{part}.{name}" for part in ("map", "set", "sum"))
            yield [self[each] if each in self.fields else None for each in parts]

    def clean(self) -> None:
        schema, given = self.workflow.input_schema, self.cleaned_data
        for name in (each for each in self.workflow.importable_fields if f"map.{each}" in given):
            column, value = given[f"map.{name}"], given.get(f"set.{name}")
            if column and value:
                self.add_error(f"map.{name}", _("Choose a column or give one value, and not both."))
            elif not (column or value) and name in resolve(schema, schema).get("required", []):
                self.add_error(f"map.{name}", _("Choose a column, or give one value for all rows."))

    def chosen(self) -> Options:
        given, own = self.cleaned_data, self.table.columns
        map, set, sum = (
            {
                name: value
                for name in self.workflow.importable_fields
                if (value := given.get(f"{part}.{name}"))
            }
            for part in ("map", "set", "sum")
        )
        return self.options(
            key=given["key"] or None,
            map={name: heading for name, heading in map.items() if heading != own.get(name)},
            set=set,
            sum=list(sum),
            combine=given["combine"],
            only={given["only"]: given["only_cell"]} if given["only"] else {},
        )

    def _add_field(self, name: str, before: Options) -> None:
        field, own = self.workflow.importable_fields[name], self.table.columns.get(name)
        blank = _("Not in the file")
        if isinstance(field, dict) and field.get("default") is not None:
            blank = _("Not in the file, so %(default)s") % {"default": spell(field["default"])}
        shown = self._label(name)
        self._add_column(f"map.{name}", shown, None if own else blank, before.map.get(name, own))
        if not own and name != self.workflow.natural_key:
            self.fields[f"set.{name}"] = forms.CharField(
                label=MATCHING["set"], required=False, initial=before.set.get(name)
            )
        if type_of(self.workflow.input_schema, name) in NUMBERS:
            self.fields[f"sum.{name}"] = forms.BooleanField(
                label=_("Add up “%(field)s” over the combined rows") % {"field": shown},
                required=False,
                initial=name in before.sum,
            )

    def _add_column(self, name: str, shown: Any, blank: str | None, initial: str | None) -> None:
        choices, spelt = [("", blank)] if blank else [], dict[str, str]()
        for place, (column, heading) in enumerate(self.table.columns.items()):
            sample = next((row[place] for row in self.samples if row[place]), "")
            choices.append((heading, f"{heading[:60]} ({sample[:24]})" if sample else heading[:60]))
            spelt |= {squeeze(column): heading, squeeze(heading): heading}
        initial = initial if initial in self.headings else spelt.get(squeeze(initial or ""))
        self.fields[name] = forms.ChoiceField(
            label=shown, choices=choices, required=False, initial=initial
        )

    def _label(self, name: str | None) -> str:
        field = self.workflow.importable_fields.get(name or "")
        title = field.get("title") if isinstance(field, dict) else None
        return phrasebook_of(self.workflow.name).say(str(title or label(name or "")))


def _text(cell: Any) -> str:
    return as_text(cell)[:200] if isinstance(cell, str) else "" if cell is None else spell(cell)
