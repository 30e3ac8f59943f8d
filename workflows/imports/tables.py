"""What every file format is read into."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from django.utils.translation import gettext as _

from workflows.errors import TooLarge

T = TypeVar("T")

MOST_ROWS = 200_000
MOST_BYTES = 50 * 1024 * 1024


@dataclass(frozen=True)
class Options:
    """What the person can say about a file that could be read in more than one way."""

    key: str | None = None
    decimal_mark: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None

    def control(self, option: str) -> str:
        """What a message calls the place where the person sets this option."""
        return f"--{option.replace('_', '-')}"


class Exact(str):
    """A cell that the file itself marks as a number, in plain notation."""


@dataclass(frozen=True)
class Row:
    # The row's number, as a spreadsheet or editor shows it.
    number: int
    # By column. A JSON file's cells may be any JSON.
    cells: dict[str, Any]
    fault: str = ""


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[Row]
    # What was left out, to be told to the person.
    notes: list[str] = field(default_factory=list)


class Checked(NamedTuple):
    number: int
    key: str | None
    input: Any


@dataclass(frozen=True)
class CheckedFile:
    workflow: str
    rows: list[Checked]
    notes: list[str]
    # For each of its runs.
    config: Any = None


class Names:
    """Matches a file's headings to a workflow's fields, whatever their case and spacing."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        titles = {
            squeeze(each["title"]): name
            for name, each in fields.items()
            if isinstance(each, dict) and isinstance(each.get("title"), str)
        }
        self._known = titles | {squeeze(name): name for name in fields}

    def field(self, heading: str) -> str | None:
        return heading if heading in self.fields else self._known.get(squeeze(heading) or heading)

    def column(self, heading: str) -> str:
        """The field that a heading stands for. An unknown one is spelled as a field would be."""
        if name := self.field(heading):
            return name
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", heading))
        plain = re.sub(r"[\s_-]+", "_", spaced.strip()).lower()
        return plain if self.fields else heading.strip()


def squeeze(heading: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())


def at_most(rows: Iterable[T], spare: int = 0) -> Iterator[T]:
    for count, row in enumerate(rows, 1):
        if count > MOST_ROWS + spare:
            message = _("The file has more than %(most)s rows. Split it.")
            raise TooLarge(message % {"most": f"{MOST_ROWS:,}"})
        yield row


def require_size(size: int) -> None:
    if size > MOST_BYTES:
        raise TooLarge(_("The file holds more than 50 MB. Split it."))
