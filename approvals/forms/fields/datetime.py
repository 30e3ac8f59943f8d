"""A date and time: a picker, which knows no time zone, and the offset from UTC beside it."""

import json
from datetime import datetime
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from approvals.forms.fields.base import MISSING, Part, Place, Post
from workflows.lib.json_schema.formats import advice, has_format
from workflows.lib.values import column_text

UTC = "+00:00"
# Pydantic gives `NaiveDatetime` the same schema, and it refuses every offset.
NO_ZONE = "none"
OFFSETS = [
    *(f"{hours:+03d}:00" for hours in range(-12, 15)),
    *("-09:30", "-03:30", "-02:30", "+03:30", "+04:30", "+05:30", "+05:45", "+06:30"),
    *("+08:45", "+09:30", "+10:30", "+12:45", "+13:45"),
]


class DateTime(Part):
    template = "hitl/forms/datetime.html"

    def __init__(self, place: Place, post: Post) -> None:
        super().__init__(place)
        first, first_zone = _split(place.start) if is_datetime(place.start) else ("", UTC)
        self.offsets = sorted({*OFFSETS, first_zone} - {NO_ZONE}, key=_eastward)
        self.shown = column_text(str(post.get(self.name, first))).strip()
        self.zone = str(post.get(f"{self.name}:zone", first_zone))
        if readable := is_datetime(self.shown):
            self.shown, own_zone = _split(self.shown)
            # A browser without a picker shows a text box, where an offset can be typed.
            if own_zone != NO_ZONE:
                self.zone = own_zone
                self.offsets = sorted({*self.offsets, own_zone}, key=_eastward)
        self.touched = self.shown != first or bool(first and self.zone != first_zone)
        self.original = json.dumps([first, first_zone])
        self.follows_browser = not first and not self.shown and self.zone == UTC
        # A picker empties itself of any text that it cannot show.
        picker = {"type": "datetime-local", "max": "9999-12-31T23:59:59"}
        picker["step"] = "1" if self.shown.count(":") == 2 else "60"
        self.widget = forms.TextInput(picker if readable or not self.shown else None)
        if self.shown and not readable:
            self.errors.append(advice("date-time"))
        elif self.shown and self.zone not in (*self.offsets, NO_ZONE):
            self.errors.append(_("Choose from the options shown."))
        elif self.touched or self.value is MISSING:
            self.value = self._joined() if self.shown else self.nothing()

    @property
    def zones(self) -> list[tuple[str, str]]:
        named = [(each, "UTC" if each == UTC else f"UTC{each}") for each in self.offsets]
        return [*named, (NO_ZONE, _("No time zone"))]

    @property
    def clears_to_nothing(self) -> bool:
        return self.nothing() is MISSING

    def inputs(self) -> dict[str, list[str]]:
        return super().inputs() | {f"{self.name}:zone": [self.zone]}

    def _joined(self) -> str:
        ending = {UTC: "Z", NO_ZONE: ""}.get(self.zone, self.zone)
        return datetime.fromisoformat(self.shown).isoformat() + ending


def is_datetime(value: Any) -> bool:
    return isinstance(value, str) and has_format(value, "date-time")


def _split(text: str) -> tuple[str, str]:
    """The time on the clock, written as a picker sends it, and its offset."""
    moment = datetime.fromisoformat(text.upper())
    clock = moment.replace(tzinfo=None).isoformat(timespec="seconds").removesuffix(":00")
    return clock, moment.isoformat()[-len(UTC) :] if moment.tzinfo else NO_ZONE


def _eastward(offset: str) -> int:
    return int(offset.replace(":", ""))
