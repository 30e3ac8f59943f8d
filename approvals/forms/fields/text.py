"""The parts that are typed into: text, numbers and JSON."""

import json
import re
from collections import Counter
from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from approvals.forms.fields.base import MISSING, RESHAPE, Part, Place, Post
from workflows.errors import Invalid, Refused
from workflows.lib import strict_json
from workflows.lib.json_schema import is_decimal, problems
from workflows.lib.json_schema.formats import FORMATS, has_format
from workflows.lib.json_schema.inference import is_long
from workflows.lib.json_schema.keywords import LIMITS
from workflows.lib.json_schema.messages import message
from workflows.lib.json_schema.shapes import number_branch
from workflows.lib.numbers import read_number
from workflows.lib.values import column_text

LINE_END = re.compile(r"(\r\n|\r|\n)")
LONG_LIMIT = 500
# `json` indents in pure Python, which takes most of a second for a megabyte.
MOST_INDENTED = 150_000
# Limits beyond this are not shown as hints, where they would only puzzle. They are still checked.
WORTH_SAYING = 10**12
# Not type="email" or "url": they trim the text.
HINTS = {
    "email": {"inputmode": "email"},
    "uri": {"inputmode": "url", "placeholder": "https://"},
    "date-time": {"placeholder": "2030-01-31T09:30:00Z"},
}


class Typed(Part):
    """A value that does not fit the page is *withheld*: its input starts empty, never with a piece
    of it. Left empty, it answers with the whole value, as any untouched part does.
    """

    def __init__(self, place: Place, post: Post, *, fits: bool = True) -> None:
        super().__init__(place)
        # A post says itself how the input was shown, so an empty one is never misread.
        was_withheld = f"{self.name}:withheld" in post if self.name in post else not fits
        loads = was_withheld and post.get(RESHAPE) == f"load {self.name}" and self.can_load
        self.is_withheld = was_withheld and not loads and place.start is not MISSING
        is_blank = place.start is MISSING or self.is_withheld
        first = _as_shown("" if is_blank else self.write(place.start))
        self.shown = _as_shown(str(post.get(self.name, first)))
        if was_withheld and not self.shown.strip():
            self.shown = first
        self.touched = self.shown != first
        # An untouched input holds its original itself, so a long text is not sent twice.
        self.original = json.dumps([first], ensure_ascii=False) if self.touched else ""
        self.widget = self.make_widget(first)
        if self.touched:
            try:
                self.value = self.read(self.shown) if self.shown.strip() else self.blank()
            except Refused as error:
                self.errors.append(column_text(str(error)))
        elif self.value is MISSING:
            self.value = self.nothing()

    @property
    def can_load(self) -> bool:
        """Whether an edit of the value could be small enough to send."""
        start = self.place.start
        text = (
            start
            if isinstance(start, str)
            else json.dumps(start, default=str, ensure_ascii=False, separators=(",", ":"))
        )
        return len(text) <= strict_json.MAX_BYTES

    def inputs(self) -> dict[str, list[str]]:
        return super().inputs() | ({f"{self.name}:withheld": ["1"]} if self.is_withheld else {})

    @property
    def limits(self) -> list[str]:
        schema = self.place.schema | (number_branch(self.place.schema) or {})
        return [
            message(key, limit)
            for key in (*LIMITS, "minLength", "maxLength")
            if isinstance(limit := schema.get(key), int | float)
            and abs(limit) < WORTH_SAYING
            and (key != "minLength" or limit > 1)
        ]

    @property
    def clears_to_nothing(self) -> bool:
        return self.nothing() is MISSING and not self.is_withheld

    def write(self, value: Any) -> str:
        return "" if value is None else str(value)

    def read(self, text: str) -> Any:
        raise NotImplementedError

    def blank(self) -> Any:
        return self.nothing()

    def make_widget(self, first: str) -> forms.Widget:
        raise NotImplementedError


class Text(Typed):
    @property
    def clears_to_nothing(self) -> bool:
        return super().clears_to_nothing and bool(problems("", self.place.schema))

    def read(self, text: str) -> str:
        if str(self.place.schema.get("format")) in FORMATS:
            return text.strip()
        start = self.place.start if isinstance(self.place.start, str) else ""
        if "\x00" in start and "\ufffd" not in start:
            text = text.replace("\ufffd", "\x00")
        return _with_line_ends(text, start)

    def blank(self) -> Any:
        place = self.place
        if place.nullable or place.start is MISSING or not place.trail:
            return self.nothing()
        # Clearing a text makes it empty. Only where that is not allowed does its key go.
        text = self.read(self.shown)
        return MISSING if not place.required and problems(text, place.schema) else text

    def make_widget(self, first: str) -> forms.Widget:
        schema, texts = self.place.schema, [text for text in (first, self.shown) if text]
        kind, longest = str(schema.get("format")), schema.get("maxLength")
        roomy = kind == "textarea" or (isinstance(longest, int) and longest >= LONG_LIMIT)
        if roomy or self.is_withheld or any(map(is_long, texts)):
            return forms.Textarea({"rows": _rows(self.shown)})
        # A picker empties itself of any text that it cannot show.
        if kind == "date" and all(has_format(text, kind) for text in texts):
            return forms.TextInput({"type": "date"})
        if kind == "time" and all(has_format(text, kind) and len(text) == 5 for text in texts):
            return forms.TextInput({"type": "time"})
        return forms.TextInput(HINTS.get(kind))


class Number(Typed):
    def read(self, text: str) -> Any:
        whole = self.place.schema.get("type") == "integer"
        number = read_number(text, whole=whole)
        plain = format(number, "f")
        if is_decimal(self.place.schema):
            return plain
        exact = Decimal(repr(float(number))) == number
        fractional = "." in plain or (exact and isinstance(self.place.start, float))
        if (whole or not fractional) and int(number) in strict_json.INTEGERS:
            return int(number)
        if whole or not exact:
            raise Invalid(_("This number has too many digits to be kept exactly."))
        return float(number)

    def make_widget(self, first: str) -> forms.Widget:
        # Not type="number", which drops what it cannot read, and changes as the page scrolls.
        return forms.TextInput({"class": "sf-number", "autocomplete": "off"})


class Json(Typed):
    """The editor for anything that has no fields of its own."""

    @property
    def limits(self) -> list[str]:
        return [_("Write this as JSON, with text in double quotes.")]

    def write(self, value: Any) -> str:
        compact = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        if len(compact) > MOST_INDENTED:
            return compact
        text = json.dumps(value, ensure_ascii=False, indent=2)
        # Indentation must not push a large value over the limit, once it is edited.
        return compact if len(column_text(text).encode()) > strict_json.MAX_BYTES // 2 else text

    def read(self, text: str) -> Any:
        return strict_json.parse(text)

    def make_widget(self, first: str) -> forms.Widget:
        rows = _rows(self.shown)
        return forms.Textarea({"class": "sf-json", "rows": rows, "spellcheck": "false"})


def _as_shown(text: str) -> str:
    """The text as an input holds it."""
    return column_text(LINE_END.sub("\n", text))


def _with_line_ends(text: str, original: str) -> str:
    """Each line ends as it did in the original, and a new line as most did."""
    pieces = LINE_END.split(original)
    ends = dict(zip(pieces[::2], pieces[1::2], strict=False))
    usual = Counter(pieces[1::2] or ["\n"]).most_common(1)[0][0]
    *lines, last = text.split("\n")
    return "".join(line + ends.get(line, usual) for line in lines) + last


def _rows(text: str) -> int:
    return min(max(text.count("\n") + 1, len(text) // 70 + 1, 3), 20)
