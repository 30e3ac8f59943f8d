"""Rows that pass their checks, but may not be what the person means to start."""

import re
from collections.abc import Iterator

from django.utils.translation import gettext as _

from workflows.imports.tables import Options, Row, Table, rows_named

SAYS_THE_KIND = re.compile(r"type|status|类型|状态|收/支", re.IGNORECASE)
NO_SALE = re.compile(
    r"refund|cancel|void|fail|declin|revers|chargeback|退款|支出|关闭|失败", re.IGNORECASE
)


class Cautions:
    def __init__(self, table: Table, options: Options) -> None:
        self._table, self._options = table, options
        self._telling = [name for name, text in table.columns.items() if SAYS_THE_KIND.search(text)]
        self._no_sales: list[int] = []
        self._example = ""
        # The numbers of rows that are the same as an earlier one, in a file with no keys.
        self.twice: list[int] = []
        # Those of combined orders whose amount stands in several rows.
        self.repeated_amounts: list[int] = []

    def see(self, row: Row) -> None:
        for name in self._telling:
            if isinstance(cell := row.cells.get(name), str) and NO_SALE.search(cell):
                self._no_sales.append(row.number)
                self._example = self._example or f"{self._table.columns[name]} = {cell[:40]}"
                return

    def notes(self) -> Iterator[str]:
        control = self._options.control
        if self._no_sales:
            message = _(
                "Take care: %(rows)s may not be sales (%(example)s), and would start all the same. "
                "To leave them out, use %(control)s."
            )
            yield message % {
                "rows": rows_named(self._no_sales),
                "example": self._example,
                "control": control("only"),
            }
        if self.repeated_amounts:
            message = _(
                "Take care: the amount of %(rows)s stands again in that order's other rows, and "
                "was counted once. If it is each line's share, use %(control)s."
            )
            yield message % {"rows": rows_named(self.repeated_amounts), "control": control("sum")}
        if self.twice:
            message = _("The same as an earlier row, and started as well: %(rows)s.")
            yield message % {"rows": rows_named(self.twice)}
