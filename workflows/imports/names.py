"""Matches a file's headings to a workflow's fields."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from django.utils.translation import gettext as _

from workflows.errors import Invalid
from workflows.lib.json_schema import Schema, is_decimal, resolve
from workflows.lib.json_schema.shapes import split_null

NUMBERS = ("decimal", "integer", "number")
# Under this name a combined input lists its rows.
LINES = "rows"
OF_A_LINE = re.compile(r"item|line|unit|product|单价|商品")


class Unmatched(Invalid):
    """The person can mend this by matching the file's columns to the fields."""


class NoColumn(Unmatched):
    def __init__(self, name: str, headings: Iterable[str]) -> None:
        words = {"name": name[:80], "known": ", ".join(headings)[:300]}
        super().__init__(_("There is no column named “%(name)s”. The file has: %(known)s.") % words)


class Names:
    """A heading matches whatever its case and spacing. `mapping` has a heading for some fields."""

    def __init__(self, schema: Schema, mapping: Mapping[str, str], key: str | None = None) -> None:
        self.fields: Schema = resolve(schema, schema).get("properties", {})
        self.numbers = {name for name in self.fields if type_of(schema, name) in NUMBERS}
        self.key = key
        self._mapping = mapping
        self._exact = {heading: name for name, heading in mapping.items()}
        titles = {
            squeeze(each["title"]): name
            for name, each in self.fields.items()
            if isinstance(each, dict) and isinstance(each.get("title"), str)
        }
        own = titles | {squeeze(name): name for name in self.fields}
        self._own = {spelt: name for spelt, name in own.items() if name not in mapping}
        self._mapped = {squeeze(heading) or heading: name for name, heading in mapping.items()}
        if len(self._mapped) < len(mapping):
            raise Invalid(_("One column cannot be read as two fields."))

    def field(self, heading: str) -> str | None:
        if heading in self._exact:
            return self._exact[heading]
        if name := self._mapped.get(spelt := squeeze(heading) or heading):
            return name
        is_own = heading in self.fields and heading not in self._mapping
        return heading if is_own else self._own.get(spelt)

    def heading(self, name: str) -> str:
        return self._mapping.get(name, name)

    def column(self, heading: str, *, as_written: bool = False) -> str:
        """The field that a heading stands for. An unknown one is spelled as a field would be."""
        if name := self.field(heading):
            return name
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", heading))
        plain = re.sub(r"[\s_-]+", "_", spaced.strip()).lower()
        name = heading if as_written else plain if self.fields else heading.strip()
        # Its field is read from another column.
        return f"{name}_in_file" if name in self._mapping else name


def type_of(schema: Schema, name: str) -> str | None:
    field = resolve(resolve(schema, schema).get("properties", {}).get(name), schema)
    shape, _nullable = split_null(field, schema)
    return "decimal" if is_decimal(field) or is_decimal(shape) else shape.get("type")


def is_a_total(heading: str) -> bool:
    return bool(re.search(r"total|order|订单|总|合计", heading.casefold()))


def is_of_a_line(heading: str) -> bool:
    """Whether what stands under it belongs to one line of an order, and not to the whole."""
    return bool(OF_A_LINE.search(heading.casefold()))


def squeeze(heading: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())
