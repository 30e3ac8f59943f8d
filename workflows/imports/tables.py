"""What every file format is read into."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from workflows.errors import TooLarge

T = TypeVar("T")

MOST_ROWS = 200_000
MOST_CELLS = 10_000_000
MOST_BYTES = 50 * 1024 * 1024
MOST_NAMED = 12


@dataclass(frozen=True)
class Options:
    """What the person says about a file."""

    key: str | None = None
    # For each field, the heading of the column that holds it.
    map: Mapping[str, str] = field(default_factory=dict)
    # For each field, a value that every row gets.
    set: Mapping[str, str] = field(default_factory=dict)
    # For each heading, the cell that a row must have to be read.
    only: Mapping[str, str] = field(default_factory=dict)
    combine: bool = False
    # The fields that are added up over the rows that are combined.
    sum: Sequence[str] = ()

    # These settle a file that could be read in more than one way.
    decimal_mark: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    # "csv" or "text".
    quotes: str | None = None
    # "skip" or "read".
    hidden_rows: str | None = None

    def control(self, option: str) -> str:
        """What a message calls the place where the person sets this option."""
        return f"--{option.replace('_', '-')}"


class Exact(str):
    """A cell that the file itself marks as a number, in plain notation."""

    # As its format shows it, where that makes it an id such as "PO-0017".
    shown = ""
    # The currencies that its format names, and other words there, which may be units.
    marks: Sequence[str] = ()


class Merged(str):
    """A cell that is merged with the one above it, which is `top`."""

    top: str


class Unreadable(str):
    """A cell whose value cannot be known. `fault` says why."""

    fault: str


@dataclass(frozen=True)
class Row:
    # The row's number, as a spreadsheet or editor shows it.
    number: int
    # By column. A JSON file's cells may be any JSON.
    cells: dict[str, Any]
    fault: str = ""


@dataclass(frozen=True)
class Table:
    # Each column's name, with its heading in the file.
    columns: dict[str, str]
    # Reads them afresh each time, as they take many times the memory of the file.
    read: Callable[[], Iterator[Row]]
    size: int
    # What was left out, to be told to the person.
    notes: list[str] = field(default_factory=list)
    # Of the file's bytes.
    digest: str = ""

    def __iter__(self) -> Iterator[Row]:
        return self.read()

    def __len__(self) -> int:
        return self.size


class Checked(NamedTuple):
    """One run to start."""

    number: int
    key: str | None
    # Its input as JSON, which is far smaller than as objects.
    text: str
    # See `workflows.imports.repeats`. Rows that are alike are counted from 1.
    mark: str = ""
    occurrence: int = 1
    # The id of the rejected or cancelled run in whose place it may be sent again.
    replaces: str | None = None

    @property
    def input(self) -> Any:
        return json.loads(self.text)


def at_most(rows: Iterable[T], spare: int = 0) -> Iterator[T]:
    for count, row in enumerate(rows, 1):
        require_rows(count - spare)
        yield row


def require_rows(count: int) -> None:
    if count > MOST_ROWS:
        message = _("The file has more than %(most)s rows. Split it.")
        raise TooLarge(message % {"most": f"{MOST_ROWS:,}"})


def require_cells(count: int) -> None:
    if count > MOST_CELLS:
        message = _("The file has more than %(most)s cells. Split it.")
        raise TooLarge(message % {"most": f"{MOST_CELLS:,}"})


def require_size(size: int) -> None:
    if size > MOST_BYTES:
        raise TooLarge(_("The file holds more than 50 MB. Split it."))


def rows_named(numbers: Sequence[int]) -> str:
    """Such as "rows 1–4, 9"."""
    spans: list[list[int]] = []
    for number in numbers:
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    named = [str(first) if first == last else f"{first}–{last}" for first, last in spans]
    listed = ", ".join(named[:MOST_NAMED] + ["…"] * (len(named) > MOST_NAMED))
    return ngettext("row %(numbers)s", "rows %(numbers)s", len(numbers)) % {"numbers": listed}
