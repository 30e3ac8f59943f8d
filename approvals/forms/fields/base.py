"""What all parts of a form share. A part edits one place in a JSON value.

A browser cannot send back every value as it was given. So each part only notices whether the post
differs from what it showed, and if not, answers with the very value that it started from.
That is the given value or else the schema's default, so a default that is shown is also sent.
"""

import enum
import json
from dataclasses import dataclass
from typing import Any, Final

from django.forms import BoundField, Widget
from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext as _

from approvals.display.shortening import shorten
from workflows.errors import Problem
from workflows.lib.json_schema import Schema, problems
from workflows.lib.values import column_text, same


class Missing(enum.Enum):
    """No value at all, which is not the same as null."""

    MISSING = enum.auto()


MISSING: Final = Missing.MISSING
# The name of the buttons that change a form's shape. All forms in one <form> share it.
RESHAPE: Final = ":reshape"
LONGEST_EARLIER = 300
# A larger value is shortened before it is written out, of which only the start is kept.
LARGEST_BRIEFED = 100_000
# The values that look like an input with nothing in it.
EMPTY: Final[tuple[Any, ...]] = (None, "", [], {})

Post = MultiValueDict[str, Any]


@dataclass(frozen=True)
class Place:
    """Where a part stands: its input's name, its schema, and the value that it starts from."""

    name: str
    label: str
    schema: Schema
    given: Any = MISSING
    required: bool = True
    nullable: bool = False
    # The schemas of the objects around it, by `id`, to notice a schema that contains itself.
    trail: tuple[int, ...] = ()

    @property
    def start(self) -> Any:
        return self.schema.get("default", MISSING) if self.given is MISSING else self.given


class Part:
    template = "hitl/forms/field.html"
    widget: Widget | None = None
    field: BoundField
    is_withheld = False

    def __init__(self, place: Place) -> None:
        self.place = place
        self.name = place.name
        self.label = place.label
        self.children: dict[str | int, Part] = {}
        self.errors: list[str] = []
        self.touched = False
        self.value: Any = place.start
        self.shown: Any = None  # What the widget holds.

    @property
    def description(self) -> str:
        text = self.place.schema.get("description")
        return column_text(text) if isinstance(text, str) else ""

    @property
    def optional(self) -> bool:
        return not self.place.required or self.place.nullable

    @property
    def adds_default(self) -> bool:
        """Whether it shows a default, here or further in, that the given value lacks."""
        if any(child.adds_default for child in self.children.values()):
            return True
        start = self.place.start
        return self.place.given is MISSING and start is not MISSING and start not in EMPTY

    @property
    def in_use(self) -> bool:
        """Whether there is something to send. An optional part is otherwise left out."""
        return self.touched or self.place.given is not MISSING or self.adds_default

    @property
    def has_empty_default(self) -> bool:
        """Such as "" or []. Pydantic lets a default break its own field's limits."""
        start = self.place.start
        return start is not None and start in EMPTY and not problems(start, self.place.schema)

    @property
    def fallback(self) -> str:
        """A warning where clearing the input leaves the key out, which may bring its default."""
        default = self.place.schema.get("default")
        if self.place.required or default in EMPTY or not self.clears_to_nothing:
            return ""
        words = _("If left empty, the workflow may use its default: %(value)s.")
        return words % {"value": brief(default)}

    @property
    def clears_to_nothing(self) -> bool:
        return False

    @property
    def earlier(self) -> str:
        return brief(self.place.start)

    @property
    def changed(self) -> bool:
        """Whether to mark it. Retyping 1000 as 1 000 changes nothing."""
        if not self.touched or self.errors:
            return self.touched
        start = self.place.start
        return self.value is MISSING or start is MISSING or not same(self.value, start)

    def nothing(self) -> Any:
        """The value of an input that is left empty."""
        if self.place.nullable and (self.place.required or self.place.start is not MISSING):
            return None
        return MISSING

    def inputs(self) -> dict[str, list[str]]:
        """What a browser would post for this part alone, as it is shown."""
        return {} if self.widget is None else {self.name: [self.shown]}

    def walk(self) -> list["Part"]:
        return [self, *(part for child in self.children.values() for part in child.walk())]

    def locate(self, problem: Problem) -> tuple["Part", str]:
        """The part to show a problem beside, and the words to show."""
        if problem.path and (child := self.children.get(problem.path[0])) and child.template:
            return child.locate(Problem(problem.path[1:], problem.message))
        return self, column_text(str(problem))


class Constant(Part):
    """A value that leaves nothing to choose, such as the tag of a `oneOf` branch."""

    template = ""

    def __init__(self, place: Place, value: Any) -> None:
        super().__init__(place)
        self.value = value

    @property
    def adds_default(self) -> bool:
        # A constant has no input, so it shows no default.
        return False


def brief(value: Any) -> str:
    if value is MISSING or value is None:
        return _("not set")
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    value = shorten(value, LARGEST_BRIEFED)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return column_text(text, LONGEST_EARLIER) or _("empty")
