"""The parts that hold other parts: objects, lists and `oneOf`."""

import hashlib
import re
from dataclasses import replace
from typing import Any, Protocol

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.forms.fields.base import MISSING, RESHAPE, Part, Place, Post, brief
from workflows.errors import Problem
from workflows.lib.json_schema import Schema, infer
from workflows.lib.values import column_text

MOST_ROWS = 100


class Builder(Protocol):
    post: Post
    reshaped: bool
    has_room: bool

    def part(self, place: Place) -> Part: ...

    def foresee(self, place: Place) -> None: ...


class Object(Part):
    template = "hitl/forms/object.html"

    def __init__(self, place: Place, builder: Builder) -> None:
        super().__init__(place)
        schema = place.schema
        start = place.start if isinstance(place.start, dict) else {}
        listed, needed = schema["properties"], schema.get("required")
        # A key that the schema leaves out is still shown, and still sent.
        other = schema.get("additionalProperties", True)
        extra = {
            k: infer(v) if other is True else other for k, v in start.items() if k not in listed
        }
        found = {}
        for key, inner in (listed | extra).items():
            required = isinstance(needed, list) and key in needed
            name, given = f"{self.name}.{_name(key)}", start.get(key, MISSING)
            child = self.children[key] = builder.part(
                Place(name, _label(key), inner, given, required, trail=place.trail)
            )
            # In an edit, an empty field that was not there would count as a change nobody made.
            wanted = child.in_use or (place.given is MISSING and child.has_empty_default)
            if (required or wanted) and child.value is not MISSING:
                found[key] = child.value
        self.touched = any(child.touched for child in self.children.values())
        if self.touched or place.given is MISSING or self.adds_default:
            self.value = {key: found[key] for key in start | found if key in found}

    @property
    def parts(self) -> list[Part]:
        return [child for child in self.children.values() if child.template]

    @property
    def earlier(self) -> str:
        return ""  # Each field shows its own.


class Rows(Part):
    """A list. A row keeps its number as others come and go, and with it the value it began with."""

    template = "hitl/forms/rows.html"

    def __init__(self, place: Place, builder: Builder) -> None:
        super().__init__(place)
        start = place.start if isinstance(place.start, list) else []
        least, most = place.schema.get("minItems"), place.schema.get("maxItems")
        needed = least if isinstance(least, int) and place.required else 0
        self.count = len(start)
        first = list(range(min(needed, MOST_ROWS) if place.start is MISSING else len(start)))
        most = min(most, MOST_ROWS) if isinstance(most, int) else MOST_ROWS
        numbers = self._numbers(first, builder, most)
        self.numbers = ",".join(map(str, numbers))
        self.rearranged = numbers != first
        self.can_add = len(numbers) < most
        builder.foresee(self._row(-1, 0, MISSING))
        for index, number in enumerate(numbers):
            given = start[number] if number < len(start) else MISSING
            row = self.children[index] = builder.part(self._row(number, index, given))
            if row.value is MISSING and not row.errors:
                row.errors.append(_("Fill this in, or remove it."))
        rows = self.children.values()
        self.touched = self.rearranged or any(row.touched for row in rows)
        if self.touched or self.value is MISSING or self.adds_default:
            self.value = [None if row.value is MISSING else row.value for row in rows]

    @property
    def parts(self) -> list[Part]:
        return list(self.children.values())

    @property
    def changed(self) -> bool:
        return self.rearranged

    @property
    def earlier(self) -> str:
        return ngettext("%(n)d item", "%(n)d items", self.count) % {"n": self.count}

    def inputs(self) -> dict[str, list[str]]:
        return {f"{self.name}:rows": [self.numbers]}

    def _numbers(self, first: list[int], builder: Builder, most: int) -> list[int]:
        numbers = first
        sent = builder.post.get(f"{self.name}:rows")
        if isinstance(sent, str):
            if re.fullmatch(rf"([0-9]{{1,6}}(,[0-9]{{1,6}}){{0,{MOST_ROWS - 1}}})?", sent):
                numbers = list(dict.fromkeys(int(each) for each in sent.split(",") if each))
            else:
                self.errors.append(_("This list did not arrive whole. Check it, and try again."))
        pressed = builder.post.get(RESHAPE)
        if pressed == f"add {self.name}" and len(numbers) < most:
            if builder.has_room:
                return [*numbers, max([-1, *first, *numbers]) + 1]
            self.full = True
        return [number for number in numbers if pressed != f"remove {self.name}.{number}"]

    def _row(self, number: int, index: int, given: Any) -> Place:
        label = _("Item %(number)d") % {"number": index + 1}
        # The item's own title would give every row the same name.
        schema = self.place.schema["items"] | {"title": label}
        return Place(f"{self.name}.{number}", label, schema, given, trail=self.place.trail)


class Branches(Part):
    """One of several objects, or none. Only the chosen one's fields are on the page."""

    template = "hitl/forms/branches.html"

    def __init__(
        self, place: Place, builder: Builder, options: dict[str, tuple[str, Schema]], first: str
    ) -> None:
        super().__init__(place)
        self.labels = {token: label for token, (label, _schema) in options.items()}
        self.first = first
        self.shown = builder.post.get(self.name, first)
        if self.shown and self.shown not in options:
            self.errors.append(_("Choose from the options shown."))
            self.shown = first
        if self.shown != builder.post.get(f"{self.name}:shown", self.shown):
            builder.reshaped = True
        empty = [("", _("Not set") if self.optional else _("Choose…"))]
        choices = (empty if self.optional or not first else []) + list(self.labels.items())
        self.widget = forms.Select({"data-sf-branch": True}, choices)
        self.rearranged = self.touched = bool(self.shown != first)
        self.branch: Part | None = None
        for token, (_title, schema) in options.items():
            # Two branches may use one key for different things, so each has its own names.
            name = f"{self.name}:{token}"
            given = place.start if token == first else MISSING
            inner = replace(place, name=name, schema=schema, given=given, nullable=False)
            if token == self.shown:
                self.branch = builder.part(replace(inner, required=True))
            else:
                builder.foresee(inner)
        if self.branch:
            self.touched |= self.branch.touched
            self.value = self.branch.value
        elif self.touched or self.value is MISSING:
            self.value = self.nothing()

    @property
    def changed(self) -> bool:
        return self.rearranged

    @property
    def earlier(self) -> str:
        return brief(self.labels.get(self.first))

    @property
    def adds_default(self) -> bool:
        return super().adds_default or bool(self.branch and self.branch.adds_default)

    @property
    def clears_to_nothing(self) -> bool:
        return self.nothing() is MISSING

    def walk(self) -> list[Part]:
        return [self, *(self.branch.walk() if self.branch else [])]

    def locate(self, problem: Problem) -> tuple[Part, str]:
        return self.branch.locate(problem) if self.branch else super().locate(problem)


def _name(key: str) -> str:
    if re.fullmatch(r"[\w-]{1,60}", key):
        return key
    return "~" + hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:16]


def _label(key: str) -> str:
    words = column_text(key, 120).replace("_", " ").strip()
    return words[0].upper() + words[1:] if words else f"“{column_text(key, 120)}”"
