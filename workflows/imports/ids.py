"""Finds the ids that a spreadsheet has spoilt by taking them for numbers."""

import re
from typing import Any

from django.utils.translation import gettext as _

from workflows.imports.tables import Exact

NAMED_AS_AN_ID = re.compile(r"(^|_)(id|no|number|ref|reference)$|[号號]$")
SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d+")
ERROR = re.compile(r"#(N/A|(REF|VALUE|DIV/0|NUM|NULL|SPILL)!|NAME\?|#+)")
# Excel keeps this many digits of a number, and writes zeros for the rest.
DIGITS_KEPT = 15
# Real ids would end in this many zeros together once in a million files.
TELLING_ZEROS = 6


class Ids:
    """The cells of one column."""

    def __init__(self) -> None:
        self._long: list[tuple[int, str]] = []
        self._zeros = 0
        self._are_whole = False

    def fault_in(self, number: int, cell: Any) -> str:
        if not isinstance(cell, str):
            return ""
        if ERROR.fullmatch(cell):
            return _("“%(id)s” is a spreadsheet's error, and no id.") % {"id": cell[:40]}
        if SCIENTIFIC.fullmatch(cell):
            return _rounded(cell)
        if len(cell) > DIGITS_KEPT and cell.isdecimal() and cell[0] != "0":
            if cell[DIGITS_KEPT:].strip("0"):
                self._are_whole = True
            elif isinstance(cell, Exact):
                return _rounded(cell)
            else:
                self._long.append((number, cell))
                self._zeros += len(cell) - DIGITS_KEPT
        return ""

    def faults(self) -> dict[int, str]:
        """Those that only show once the whole column has been seen."""
        are_rounded = self._zeros >= TELLING_ZEROS and not self._are_whole
        return {number: _rounded(cell) for number, cell in self._long} if are_rounded else {}


def _rounded(cell: str) -> str:
    message = _(
        "A spreadsheet has rounded this id to %(id)s. Use the file as it was exported, or one that "
        "holds the column as text."
    )
    return message % {"id": cell[:40]}
