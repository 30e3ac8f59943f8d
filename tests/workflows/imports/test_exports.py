"""Shops' and payment services' exports give their orders, however people then save them."""

import csv
import io
from decimal import Decimal

import pytest

from tests.workflows.imports.exports import EXPORTS
from tests.workflows.imports.reading import inputs, workbook
from workflows.graphs import registry
from workflows.imports.suggestions import suggest
from workflows.imports.tables import Options
from workflows.imports.validation import open_table


def cells_of(name, export):
    """As a spreadsheet opens it."""
    source = io.StringIO(export.text, newline="")
    if name == "amazon_orders":
        return list(csv.reader(source, delimiter="\t", quoting=csv.QUOTE_NONE))
    return list(csv.reader(source))


def written(rows, **dialect):
    """A spreadsheet pads every line to the widest."""
    width = max(map(len, rows))
    csv.writer(text := io.StringIO(), **dialect).writerows(
        r + [""] * (width - len(r)) for r in rows
    )
    return text.getvalue()


WAYS = {
    "as exported": lambda export, rows: export.text.encode(export.encoding),
    "utf-8": lambda export, rows: export.text.encode(),
    "gb18030": lambda export, rows: export.text.replace("×", "x").encode("gb18030"),
    "unix": lambda export, rows: export.text.replace("\r\n", "\n").rstrip("\n").encode(),
    "excel": lambda export, rows: written(rows).encode("utf-8-sig"),
    "semicolons": lambda export, rows: written(rows, delimiter=";").encode(),
    "all quoted": lambda export, rows: written(rows, quoting=csv.QUOTE_ALL).encode(),
    "unicode text": lambda export, rows: written(rows, delimiter="\t").encode("utf-16"),
    "xlsx": lambda export, rows: workbook(orders=rows),
}


def choices(export):
    columns = {"order_id": export.id_column, "amount": export.amount_column}
    if export.currency_column:
        columns["currency"] = export.currency_column
    return {
        "map": columns,
        "combine": bool(export.lines),
        "sum": ["amount"] * (export.lines == "sum"),
    }


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_reads_the_same_however_it_is_saved(name, way):
    export = EXPORTS[name]
    found = inputs(WAYS[way](export, cells_of(name, export)), **choices(export))
    assert [(each["order_id"], Decimal(each["amount"])) for each in found] == [
        (order_id, Decimal(amount)) for order_id, amount in export.orders.items()
    ]
    # With a lone "×" in it, GB18030 cannot be told from Windows-1252.
    as_exported = inputs(export.text.encode(export.encoding), **choices(export))
    assert str(found).replace("×", "x") == str(as_exported).replace("×", "x")


@pytest.mark.parametrize("name", EXPORTS)
def test_an_exports_columns_are_suggested(name):
    export, workflow = EXPORTS[name], registry.get("order_risk")
    table = open_table(workflow, export.text.encode(export.encoding), Options())
    likely = suggest(workflow, table, Options())
    own = {name: table.columns[name] for name in workflow.input_fields if name in table.columns}
    declared = {name: each for name, each in likely.map.items() if name in workflow.input_fields}
    assert own | declared == choices(export)["map"]
    assert likely.combine == bool(export.lines)
