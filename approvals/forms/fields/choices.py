"""The parts that are picked from a list: booleans, enums and multi-selects."""

import json
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from approvals.forms.fields.base import MISSING, Part, Place, Post, brief

Options = list[tuple[Any, str]]  # Each value, with its label.

MOST_RADIOS = 3


class Chosen(Part):
    def __init__(self, place: Place, options: Options) -> None:
        super().__init__(place)
        texts = [value for value, _label in options if isinstance(value, str)]
        # An option's text is its posted value, unless a browser would alter the text or another
        # option could be taken for it.
        self.plain = len(texts) == len(options) and all(t and t.isprintable() for t in texts)
        self.values = {self.token(value): value for value, _label in options}
        self.labels = {self.token(value): label for value, label in options}

    def token(self, value: Any) -> str:
        return value if self.plain and isinstance(value, str) else json.dumps(value)

    def refuse_unknown(self) -> None:
        self.errors.append(_("Choose from the options shown."))


class Choice(Chosen):
    def __init__(self, place: Place, post: Post, options: Options) -> None:
        super().__init__(place, options)
        first = self.token(place.start) if is_among(place.start, options) else ""
        self.shown = post.get(self.name, first)
        self.touched = self.shown != first
        self.original = json.dumps([first] if first else [])
        if self.shown and self.shown not in self.values:
            self.refuse_unknown()
        elif self.touched or self.value is MISSING:
            self.value = self.values.get(self.shown, self.nothing())
        choices = list(self.labels.items())
        if place.nullable or (not place.required and "default" not in place.schema):
            choices.append(("", _("Not set")))
        if len(choices) <= MOST_RADIOS:
            self.widget = forms.RadioSelect({}, choices)
        else:
            # Without an empty option, the browser would choose the first for the reviewer.
            unchosen = [] if first or "" in dict(choices) else [("", _("Choose…"))]
            self.widget = forms.Select({}, unchosen + choices)

    @property
    def earlier(self) -> str:
        start = self.place.start
        return brief(start if start is MISSING else self.labels.get(self.token(start), start))


class Choices(Chosen):
    def __init__(self, place: Place, post: Post, options: Options) -> None:
        super().__init__(place, options)
        self.first = [self.token(item) for item in _listed(place.start)]
        # Unticked boxes send nothing, so a hidden input says that they were on the page.
        self.marker = f"{self.name}:shown"
        sent = self.marker in post or self.name in post
        self.shown = post.getlist(self.name) if sent else self.first
        self.touched = set(self.shown) != set(self.first)
        self.original = json.dumps([token for token in self.values if token in self.first])
        self.widget = forms.CheckboxSelectMultiple({}, list(self.labels.items()))
        if not set(self.shown) <= set(self.values):
            self.refuse_unknown()
        elif self.touched or self.value is MISSING:
            kept = [token for token in self.first if token in self.shown]
            added = [token for token in dict.fromkeys(self.shown) if token not in self.first]
            self.value = [self.values[token] for token in kept + added]

    @property
    def earlier(self) -> str:
        return brief(", ".join(self.labels[token] for token in self.first))

    def inputs(self) -> dict[str, list[str]]:
        return {self.name: self.shown, self.marker: ["1"]}


def is_among(value: Any, options: Options) -> bool:
    """Unlike `in`, this tells 1 from True and from 1.0."""
    return value is not MISSING and json.dumps(value) in (json.dumps(each) for each, _l in options)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
