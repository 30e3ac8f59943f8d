"""Turns a file into runs. A reader makes a `Table` of it, and every row is checked first."""

from pathlib import Path

from django.utils.translation import gettext as _

from workflows.batches.checking import BadRows, draft_runs
from workflows.batches.csv_text import read_csv
from workflows.batches.tables import Row, Table
from workflows.errors import Invalid

__all__ = ["BadRows", "Row", "Table", "draft_runs", "read_table"]


def read_table(file: Path) -> Table:
    try:
        content = file.read_bytes()
    except OSError as error:
        words = {"file": file, "why": error.strerror}
        raise Invalid(_("Cannot read %(file)s: %(why)s.") % words) from None
    return read_csv(content)
