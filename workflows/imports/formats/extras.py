"""Tells the lines that exports put around a table from its rows: comments, rules and totals.

A row that is mistaken for one of these is lost, so whatever is in doubt stays a row.
"""

import re
from collections.abc import Sequence
from functools import partial

from workflows.errors import Invalid
from workflows.imports.formats.lines import Line
from workflows.imports.names import Names, squeeze
from workflows.imports.tables import Unreadable
from workflows.lib.numbers import Ambiguous, read_number

TOTAL = re.compile(
    r"(grand|sub|net|gross)?totals?(amount|sales|orders|count|rows)?|sum|summary"
    r"|summe|gesamt|合计|总计|小计|汇总"
)
# In the place of a key, as in "Total (2 orders)" or "本页合计".
WORDED_TOTAL = re.compile(
    r"\b(sub)?totals?\b(?!-)|summe|[合总總小][计計]|汇总|总金?额", re.IGNORECASE
)
# These label a line only beside one with a total.
PARTS = re.compile(r"tax(es)?|vat|shipping|fees?|discounts?|refunds?|net|gross|count|average")
CLOSING = re.compile(
    r"[-=_*]{3,}|共 ?\d+ ?[笔条]|总\w*[数额]$|[总合]计|导出时间"
    r"|(totals?|summary|end of|(report )?(generated|exported))\b",
    re.IGNORECASE,
)
# A line that lacks more cells than this is the rest of a row, and no row of its own.
MOST_CELLS_SHORT = 3


class Shape:
    """What a row of the table looks like."""

    def __init__(self, header: Line, names: Names, first: Line | None = None) -> None:
        fields = [names.field(cell) if cell else None for cell in header.cells]
        self.header = header
        self.width = max(place for place, cell in enumerate(header.cells) if cell) + 1
        self._numbers = [place for place, name in enumerate(fields) if name in names.numbers]
        self._key = fields.index(names.key) if names.key and names.key in fields else None
        first_key = _at(first.cells, self._key) if first and self._key is not None else ""
        self._takes_worded = bool(first_key) and not WORDED_TOTAL.search(first_key)

    @property
    def has_key(self) -> bool:
        return self._key is not None

    def looks_like_a_row(self, line: Line) -> bool:
        if any(isinstance(cell, Unreadable) and cell for cell in line.cells):
            return True
        if self._numbers:
            return any(_is_number(_at(line.cells, place)) for place in self._numbers)
        return len(line.filled) > self.width / 2

    def may_join_rows(self, line: Line, separator: str) -> bool:
        """Whether a quote that spans lines could be a stray one."""
        first, *inside, last = line.apart
        # In an address a space follows each comma. In some files it follows each separator too.
        is_spaced = all(cell[:1] == " " for cell in first[1:])
        could_be = partial(self._could_be_a_row, separator=separator, is_spaced=is_spaced)
        # Unless the first line is a row without it, the last line is needed to finish it.
        return any(map(could_be, [*inside, last] if could_be(first) else inside))

    def _could_be_a_row(self, cells: list[str], separator: str, is_spaced: bool) -> bool:
        """It has a row's numbers in their places, or a row's width and nothing else there."""
        found = [_at(cells, place).strip('"') for place in self._numbers]
        are_numbers = [_is_number(each) and (is_spaced or each[0] != " ") for each in found]
        if any(are_numbers) and len(cells) >= max(self.width - MOST_CELLS_SHORT, 2):
            return True
        fits = 1 < self.width <= len(cells) <= len(self.header.cells) + 1
        return fits and (separator != "," or not any(found))

    def is_comment(self, line: Line) -> bool:
        # "#1001" or "#A17" is how many shops write an order's id.
        is_marked = re.match(r"#(?!\d|[A-Za-z-]+\d[\w-]*$)", line.cells[0], re.ASCII) and len(
            line.filled
        ) <= max(self.width / 2, 1)
        return bool(is_marked) and not self.looks_like_a_row(line)

    def is_labelled(self, line: Line, labels: re.Pattern[str]) -> bool:
        """Whether it is figures with such a label, which stands first or in the key's place."""
        own_key = "" if self._key is None else _at(line.cells, self._key)
        rest = line.filled
        label = own_key or rest[0]
        is_worded = (
            labels is TOTAL and own_key and self._takes_worded and WORDED_TOTAL.search(label)
        )
        if len(label) > 30 or not (is_worded or labels.fullmatch(squeeze(label))):
            return False
        rest.remove(label)
        return all(_is_figure(cell) for cell in rest)

    def summary_in(self, tail: Sequence[Line]) -> Sequence[Line]:
        """The lines at the end that sum the table up. `tail` is its last lines, less comments."""
        for start in range(1, len(tail)):
            block = tail[start:]
            is_marked = any(self.is_labelled(line, TOTAL) or self._closes(line) for line in block)
            if is_marked and self._opens(block[0]) and not any(self._rows_among(block)):
                return block
        return []

    def _closes(self, line: Line) -> bool:
        return bool(CLOSING.match(line.filled[0])) and not self.looks_like_a_row(line)

    def _opens(self, line: Line) -> bool:
        return self._closes(line) or self.is_labelled(line, TOTAL) or self.is_labelled(line, PARTS)

    def _rows_among(self, block: Sequence[Line]) -> list[Line]:
        found = []
        for above, line in zip([None, *block], block, strict=False):
            has_headings = above and not any(map(_is_figure, above.filled)) and self._closes(above)
            is_their_figures = has_headings and all(map(_is_number, line.filled))
            is_excused = (
                (is_their_figures and len(line.filled) == len(above.filled)) if above else False
            )
            if not (is_excused or self._opens(line)) and self.looks_like_a_row(line):
                found.append(line)
        return found


def _at(cells: list[str], place: int) -> str:
    return cells[place] if place < len(cells) else ""


def _is_figure(cell: str) -> bool:
    """A number, perhaps with words, or a currency's code. A total may also be a formula."""
    is_code = len(cell) == 3 and cell.isupper()
    return is_code or isinstance(cell, Unreadable) or any(map(str.isdigit, cell))


def _is_number(cell: str) -> bool:
    try:
        read_number(cell)
    except Invalid as error:
        return isinstance(error, Ambiguous)
    return True
