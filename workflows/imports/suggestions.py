"""Guesses, from a file's headings, which column holds which field. A person confirms each guess."""

from dataclasses import replace
from itertools import islice

from workflows.graphs.workflow import Workflow
from workflows.imports.names import is_a_total, is_of_a_line, squeeze
from workflows.imports.tables import Options, Row, Table

# What shops and payment services call these fields, the likeliest first.
KNOWN = {
    "order_id": """ordernumber orderno order ordername amazonorderid merchantorderid
        商户订单号 订单号 订单编号 transactionid 交易单号 交易订单号 交易号 商家订单号
        invoicenumber invoiceno bestellnummer id reference""",
    "amount": """ordertotalamount ordertotal grandtotal totalamount totalprice gross 订单金额
        订单金额元 金额元 金额 应结订单金额 productsales itemprice netsales betrag total""",
    "currency": "ordercurrency currencycode 货币种类 币种 货币 währung",
    "customer": """customerid customerno customernumber customeremail buyeremail 客户编号 客户
        买家会员名 买家账号 kundennummer""",
    "placed_at": """orderdate purchasedate invoicedate createdat 下单时间 订单创建时间 创建时间
        bestelldatum date""",
}
ROWS_LOOKED_AT = 5000


def likely_columns(workflow: Workflow, table: Table, given: Options) -> dict[str, str]:
    """A heading for each field that has no column, where one is likely."""
    fields = workflow.importable_fields
    free = {squeeze(text): text for name, text in table.columns.items() if name not in fields}
    found = {}
    for name in (each for each in fields if each not in table.columns and each not in given.set):
        known = KNOWN.get(name, "").split()
        if name == "order_id" and "lineitemname" in free:
            known.insert(0, "name")  # Shopify's. Elsewhere it is the customer's.
        ending = [each for each in free if each.endswith(squeeze(name))]
        if spelt := next((each for each in known if each in free), len(ending) == 1 and ending[0]):
            found[name] = free.pop(spelt)
    return found


def suggest(workflow: Workflow, table: Table, given: Options) -> Options:
    """`given`, with the likely columns, and with rows combined where they seem to be lines."""
    key = workflow.natural_key
    options = replace(given, map={**given.map, **likely_columns(workflow, table, given)})
    if given.combine or not key or not (later := _later_rows(table, _column(table, options, key))):
        return options
    heading = options.map.get("amount", "amount")
    if is_of_a_line(heading) and "amount" in options.map:
        return replace(options, combine=True, sum=["amount"])
    # An amount in each row may be the order's total or the line's share. The person must say.
    has_amounts = any(row.cells.get(_column(table, options, "amount")) for row in later)
    return replace(options, combine=is_a_total(heading) or not has_amounts)


def _column(table: Table, options: Options, field: str) -> str:
    return next(
        (name for name, text in table.columns.items() if text == options.map.get(field)), field
    )


def _later_rows(table: Table, key: str) -> list[Row]:
    """Those whose key an earlier row has."""
    first: dict[str, Row] = {}
    keyed = (row for row in islice(table, ROWS_LOOKED_AT) if row.cells.get(key))
    return [row for row in keyed if first.setdefault(str(row.cells[key]), row) is not row]
