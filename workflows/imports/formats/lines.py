"""A line of a text file or a sheet, before we know which lines are the table."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from workflows.imports.tables import require_rows

LINE = re.compile(r"([^\r\n]*)(?:\r{0,3}\n|\r|\Z)")
# What programs put on a cell so that a spreadsheet does not turn it into a number or a formula.
# An apostrophe before words, as in "'t Hof", and a pair of backticks are the text's own.
PROTECTED = re.compile(r"""="([^"]*)"|`([^`]*)|'([=+\-@].*|[^a-z']*\d[^a-z']*)""", re.DOTALL)
LINES_OF_A_ROW = 10


class Line(NamedTuple):
    number: int
    cells: list[str]
    # If a cell has line breaks: the cells of each line, as if those quotes meant nothing.
    apart: Sequence[list[str]] = ()
    is_hidden: bool = False

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def unprotected(text: str) -> str:
    text = text.strip()
    if text[:1] in "=`'" and (found := PROTECTED.fullmatch(text)):
        return found[found.lastindex or 0].strip()
    return text


def require_lines(text: str) -> None:
    """Blank lines and those inside a cell are no rows, but they too take time to read."""
    require_rows(max(text.count("\n"), text.count("\r")) // LINES_OF_A_ROW)
