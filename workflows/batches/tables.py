"""What every file format is read into."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from django.utils.translation import gettext as _

from workflows.errors import Invalid


@dataclass(frozen=True)
class Row:
    # As a spreadsheet would show it, so the first after the header is 2.
    number: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[Row]

    @classmethod
    def under_header(cls, rows: Iterable[Row]) -> Self:
        """Blank rows are skipped, and the first of the others names the columns."""
        filled = [row for row in rows if any(cell.strip() for cell in row.cells)]
        if not filled:
            raise Invalid(_("The file is empty. Its first row must name the columns."))
        columns = [name.strip() for name in filled[0].cells]
        if "" in columns:
            raise Invalid(_("Column %(number)d has no name.") % {"number": columns.index("") + 1})
        name, times = Counter(columns).most_common(1)[0]
        if times > 1:
            raise Invalid(_("More than one column is named “%(name)s”.") % {"name": name[:80]})
        return cls(columns, filled[1:])
