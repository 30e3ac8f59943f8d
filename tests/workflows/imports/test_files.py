"""A file as people really save it gives the same inputs as a clean one."""

import io
import json
import zipfile
from datetime import date

import pytest

from tests.workflows.imports.reading import inputs, read, workbook
from workflows.errors import Invalid, TooLarge
from workflows.imports import tables
from workflows.imports.validation import BadRows

pytestmark = pytest.mark.django_db

CLEAN = "order_id,amount,ship_to\n007,50000.00,上海\n008,12.50,Köln\n"
INPUTS = [
    {"order_id": "007", "amount": "50000.00", "ship_to": "上海"},
    {"order_id": "008", "amount": "12.50", "ship_to": "Köln"},
]
AS_JSON = [json.dumps(each).replace('"50000.00"', "50000.00") for each in INPUTS]


SAVED = {
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "gb18030")},
    "tabs": CLEAN.replace(",", "\t"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r").rstrip(),
    "blank rows": "\n,,\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Orders; December, final\nExported,today\n\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "headers": CLEAN.replace("order_id,amount,ship_to", " Order ID , AMOUNT,Ship To"),
    "spaces": CLEAN.replace(",", ", "),
    "empty column": CLEAN.replace("\n", ",\n"),
    "trailing separators": CLEAN.replace("海\n", "海,\n").replace("ln\n", "ln,\n"),
    "repeated header": CLEAN.replace("008", "order_id,amount,ship_to\n008"),
    "total": CLEAN + "Total,50012.50,\n",
    "excel text": CLEAN.replace("007", '"=""007"""'),
    "yuan": CLEAN.replace("50000.00", '"¥50,000.00"'),
    "european": CLEAN.replace(",", ";").replace("50000.00", "50\u00a0000,00").replace(".", ","),
    "full width": CLEAN.replace("50000.00", "５００００．００"),
    "json": f"[{','.join(AS_JSON)}]",
    "wrapped json": json.dumps({"count": 2, "orders": INPUTS}, indent=2).encode("utf-16"),
    "json lines": "\r\n\r\n".join(AS_JSON).replace("order_id", "Order ID"),
    "xlsx": workbook(
        {"A4": "000", "B4": "¥#,##0.00", "B5": "0.00"},
        notes=[["Read me"]],
        orders=[
            ["Orders"],
            [],
            ["Order ID", "Amount", "Ship to"],
            [7, 50000, "上海"],
            ["008", 12.5, "Köln"],
        ],
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_same_orders_in_any_form(form):
    assert inputs(SAVED[form], key="Order ID") == INPUTS


def test_windows_1252():
    text = "order_id;amount;currency;ship_to\nA;£1,250.50;GBP;Café Müller\n"
    assert inputs(text.encode("cp1252")) == [
        {"order_id": "A", "amount": "1250.50", "currency": "GBP", "ship_to": "Café Müller"}
    ]


def test_what_was_skipped_is_told():
    assert read(SAVED["total"]).notes[0] == "Skipped row 4, a total."


def test_a_workbooks_numbers_are_never_ambiguous_and_carry_no_noise():
    rows = [["order_id", "amount", "day"], ["A", 10.125, date(2026, 1, 2)], ["B", 0.1 + 0.2, None]]
    found = inputs(workbook(orders=rows), decimal_mark=",")
    assert [(each["amount"], each["day"]) for each in found] == [
        ("10.125", "2026-01-02"),
        ("0.3", ""),
    ]


def test_a_json_amount_keeps_every_digit():
    text = '{"order_id": "A", "amount": 10000.000000000000001}'
    assert inputs(text)[0]["amount"] == "10000.000000000000001"


def test_sheets_that_fit_equally_need_a_choice():
    book = workbook(**{name: [["order_id", "amount"], [name, 1]] for name in ("May", "June")})
    with pytest.raises(Invalid, match=r"May, June\. Choose one with --sheet"):
        read(book)
    assert inputs(book, sheet="June")[0]["order_id"] == "June"


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("order_id,amount,note\nA,50,000,\nB,1,x\n", "this row has 4"),
        ("order_id,amount,note\nB,1,x\nA,500", "this row has 2"),
        ("order_id,amount\nA,€500\n", "is not in CNY"),
        ('{"order_id": "A", "amount": 1}\n{"order_id": \n', "Row 2: This is not valid JSON"),
        ('[{"order_id": "A", "amount": NaN}, 5]', "Row 2: This must be a JSON object"),
    ],
)
def test_a_row_that_could_be_misread_is_refused(text, told):
    with pytest.raises(BadRows, match=told):
        read(text)


@pytest.mark.parametrize(
    ("amount", "meant", "other"),
    [
        ("HK$500", "HKD", "USD"),
        ("US$500", "USD", "HKD"),
        ("JP¥500", "JPY", "CNY"),
        ("₩500", "KRW", "CNY"),
        ("500 ₽", "RUB", "XXX"),
        ("＄500", "USD", "CNY"),
        ("￡500", "GBP", "CNY"),
        ("ＥＵＲ 500", "EUR", "CNY"),
        ("$500 CAD", "CAD", "USD"),
        ("￥500元", "CNY", "JPY"),
    ],
)
def test_an_amount_is_never_read_in_another_currency_than_its_marks_say(amount, meant, other):
    row = f"order_id,amount,currency\nA,{amount},"
    assert inputs(row + meant) == [{"order_id": "A", "amount": "500", "currency": meant}]
    with pytest.raises(BadRows, match=f"is not in {other}"):
        read(row + other)


def test_files_past_the_limits_are_refused_before_any_row_is_checked():
    with pytest.raises(TooLarge, match="200,000 rows"):
        read("order_id,amount\n" + "bad,\n" * (tables.MOST_ROWS + 1))
    for head in ("order_id,amount\nA,1", "{}\n{}"):
        with pytest.raises(TooLarge, match="200,000 rows"):
            read(head + "\n" * 11 * tables.MOST_ROWS)
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * (tables.MOST_BYTES + 1))
    for content in (bomb.getvalue(), b" " * (tables.MOST_BYTES + 1)):
        with pytest.raises(TooLarge, match="50 MB"):
            read(content)
