"""What the tests of imports share."""

import io

import openpyxl

from approvals.runs.outcomes import rejected_among
from workflows.imports import start as import_start
from workflows.imports.tables import Options
from workflows.imports.tally import tally
from workflows.imports.validation import check_file
from workflows.models import Run


def read(content, workflow="order_risk", again=False, **options):
    content = content.encode() if isinstance(content, str) else content
    return check_file(workflow, content, Options(**options), again=again)


def inputs(content, **options):
    return [row.input for row in read(content, **options).rows]


def confirmed(file, requester=None, resend=False, name="orders.csv"):
    found = tally(file, Run.objects.all(), rejected_among)
    batch = import_start.open_batch(file, found, name, requester)
    import_start.confirm(batch, resend=resend)
    return batch


def imported(content, requester=None, resend=False, **options):
    """How many rows were of each kind."""
    file = read(content, **options)
    batch = confirmed(file, requester, resend)
    return import_start.start_rows(batch, file.rows, again=file.again)


def workbook(formats=None, change=None, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for place, number_format in (formats or {}).items():
            sheet[place].number_format = number_format
    if change:
        change(sheet)
    book.save(saved := io.BytesIO())
    return saved.getvalue()
