"""Finds the table in the lines of a text file or a sheet, among titles, blanks and totals."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from django.utils.translation import gettext as _

from workflows.errors import Invalid
from workflows.imports.formats.extras import TOTAL, Shape
from workflows.imports.formats.lines import Line
from workflows.imports.names import Names
from workflows.imports.tables import (
    Options,
    Row,
    Table,
    at_most,
    require_cells,
    require_rows,
    rows_named,
)

# The header is looked for among this many lines that are not blank, and so is a summary.
TOP = 50


def likeness(line: Line, names: Names) -> int:
    """How many of the workflow's fields the line names."""
    return len({names.field(cell) for cell in line.filled} - {None})


def find_header(top: Sequence[Line], names: Names) -> Line:
    # A title such as "Currency,GBP" names a field too, but is narrower than the table.
    most = max(len(line.filled) for line in top)
    best = max(top, key=lambda line: (likeness(line, names), len(line.filled)))
    if likeness(best, names) > 1 or (likeness(best, names) and len(best.filled) * 2 > most):
        return best
    widest = next(line for line in top if len(line.filled) == most)
    usual = Counter(len(line.cells) for line in top if len(line.filled) * 2 > most).most_common(1)
    fitting = (line for line in top if len(line.cells) >= usual[0][0] - 1)
    return next((line for line in fitting if len(line.filled) >= max(most - 1, 2)), widest)


def table_from(
    lines: Callable[[], Iterable[Line]], names: Names, options: Options, separator: str = ""
) -> Table:
    """`lines` can be called again, as the file is gone through more than once."""

    def filled() -> Iterator[Line]:
        return (line for line in lines() if any(line.cells))

    if not (top := list(islice(filled(), TOP))):
        raise Invalid(_("The file is empty. Its first row must name the columns."))
    header = _header(top, filled, names, options)
    shape = Shape(header, names, next((line for line in top if line.number > header.number), None))
    skipped, notes = _extras(filled, shape, separator, options)

    def body() -> Iterator[Line]:
        below = (line for line in filled() if line.number > header.number)
        return (line for line in below if line.number not in skipped and line.cells != header.cells)

    widths, used, size = Counter[int](), set[int](), 0
    unnamed = [place for place, cell in enumerate(header.cells[: shape.width]) if not cell]
    for line in body():
        widths[len(line.cells)] += 1
        size += 1
        if len(line.cells) >= shape.width:
            used.update(place for place in unnamed if line.cells[place])
    require_rows(size)
    if used:
        raise Invalid(_("Column %(number)d has no name.") % {"number": min(used) + 1})
    # Some programs end every row with a separator. A single longer row has slipped instead.
    widest = max(len(header.cells), *widths) if len(widths) == 1 else len(header.cells)
    columns = _columns(header, names)
    return Table(
        {name: header.cells[place] for place, name in columns.items()},
        lambda: (_row(line, columns, shape, widest) for line in body()),
        size,
        notes,
    )


def _header(
    top: list[Line], filled: Callable[[], Iterator[Line]], names: Names, options: Options
) -> Line:
    if (chosen := options.header_row) is not None:
        if header := next((line for line in at_most(filled()) if line.number == chosen), None):
            return header
        message = _("Row %(number)d is empty, so it cannot be the header.")
        raise Invalid(message % {"number": chosen})
    shape = Shape(header := find_header(top, names), names)
    for line in top[: top.index(header)]:
        is_full = len(line.filled) >= max(len(header.filled), 3)
        fits = len(line.cells) >= shape.width and len(line.filled) > 1 and names.numbers
        is_row = fits and shape.looks_like_a_row(line) and not shape.is_labelled(line, TOTAL)
        if is_full or (is_row and likeness(header, names) > 1 and not _is_a_fact(line)):
            message = _(
                "Row %(header)d looks like the header, but row %(number)d above it looks like "
                "data. Remove it, or name the header with %(control)s."
            )
            rows = {"header": header.number, "number": line.number}
            raise Invalid(message % {**rows, "control": options.control("header_row")})
    return header


def _is_a_fact(line: Line) -> bool:
    """As "Orders,2" is, in a title. An id has a digit."""
    return len(line.filled) == 2 and not any(map(str.isdigit, line.filled[0]))


def _extras(
    filled: Callable[[], Iterator[Line]], shape: Shape, separator: str, options: Options
) -> tuple[set[int], list[str]]:
    """The numbers of the lines below the header that are no rows, and what to tell of all such."""
    above, comments, hidden, tail = [], [], [], deque[Line](maxlen=TOP)
    cells, has_ids_like_comments = 0, False
    for line in at_most(filled(), spare=3 * TOP):
        require_cells(cells := cells + len(line.cells))
        if line.apart and shape.may_join_rows(line, separator):
            raise _joined(line, options)
        if line.number <= shape.header.number:
            above += [line.number] * (line.number < shape.header.number)
        elif line.cells[0][:1] == "#" and shape.is_comment(line):
            comments.append(line)
        elif line.cells != shape.header.cells:
            has_ids_like_comments |= line.cells[0][:1] == "#" and not line.cells[0][1:2].isdigit()
            hidden += [line.number] * line.is_hidden
            tail.append(line)
        elif tail and comments and comments[-1].number > tail[-1].number:
            # It is the title of a second table, whose rows may be anything.
            comments.pop()
    # Among ids such as "#ANNA", a line such as "#BEN" may be a row that was cut off.
    comments = [c for c in comments if not (has_ids_like_comments and c.cells[0][1:2].isalpha())]
    marked = [line.number for line in comments]
    summary = [line.number for line in shape.summary_in(list(tail))]
    hidden = _hidden([number for number in hidden if number not in summary], options)
    reasons = [
        (above, _("Skipped %(rows)s, above the header.")),
        (marked, _("Skipped %(rows)s, marked as a comment.")),
        (summary, _("Skipped %(rows)s, a total.")),
        (hidden, _("Skipped %(rows)s, hidden in the sheet.")),
    ]
    notes = [note % {"rows": rows_named(numbers)} for numbers, note in reasons if numbers]
    return {*marked, *summary, *hidden}, notes


def _joined(line: Line, options: Options) -> Invalid:
    message = _(
        "A quote in row %(number)d takes in the lines after it, which look like rows of their own. "
        "Correct it, or say what the quotes mean with %(control)s."
    )
    return Invalid(message % {"number": line.number, "control": options.control("quotes")})


def _hidden(numbers: list[int], options: Options) -> list[int]:
    if numbers and not options.hidden_rows:
        message = _(
            "The sheet hides or filters out %(rows)s. Choose whether to skip or read such rows, "
            "with %(control)s."
        )
        raise Invalid(
            message % {"rows": rows_named(numbers), "control": options.control("hidden_rows")}
        )
    return numbers if options.hidden_rows == "skip" else []


def _columns(header: Line, names: Names) -> dict[int, str]:
    columns, seen = {}, Counter[str]()
    for place, heading in enumerate(header.cells):
        if not heading:
            continue
        seen[name := names.column(heading)] += 1
        if seen[name] > 1 and (names.field(heading) or not names.fields):
            raise Invalid(_("More than one column is named “%(name)s”.") % {"name": name[:80]})
        columns[place] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return columns


def _row(line: Line, columns: dict[int, str], shape: Shape, widest: int) -> Row:
    # A short row may be a file that was cut off in the middle of an amount.
    if not shape.width <= len(line.cells) <= widest or any(line.cells[shape.width :]):
        counts = {"cells": len(line.cells), "columns": shape.width}
        fault = _("The header has %(columns)d cells, and this row has %(cells)d.") % counts
        return Row(line.number, {}, fault)
    if shape.has_key and shape.is_labelled(line, TOTAL):
        return Row(line.number, {}, _("This looks like a total, but has rows below it. Remove it."))
    return Row(line.number, {name: line.cells[place] for place, name in columns.items()})
