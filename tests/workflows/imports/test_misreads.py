"""A file is read as it was meant, or refused with the place of the doubt."""

import csv
import io
import random
from collections import Counter
from decimal import Decimal

import pytest
from pydantic import BaseModel

from tests.driving import chain
from tests.workflows.imports.reading import inputs, read, workbook
from workflows.errors import Invalid, Refused, TooLarge
from workflows.graphs import registry
from workflows.imports import tables
from workflows.imports.suggestions import suggest
from workflows.imports.tables import Options
from workflows.imports.validation import BadRows, open_table

HEAD = ["order_id", "amount", "currency"]
STRAY = 'order_id\tname\tamount\nA\t"Oak shelf\t20000\nB\tLamp\t5\nC\tScreen 27"\t12\nD\tPen\t1\n'


def amounts(content, **options):
    return {each["order_id"]: each["amount"] for each in inputs(content, **options)}


@pytest.mark.parametrize("separator", "\t,;|")
def test_a_stray_quote_never_joins_rows(separator):
    text = STRAY.replace("\t", separator)
    with pytest.raises(Invalid, match=r"A quote in row 2 .* --quotes"):
        read(text)
    assert amounts(text, quotes="text") == {"A": "20000", "B": "5", "C": "12", "D": "1"}
    assert amounts(text, quotes="csv") == {"A": "12", "D": "1"}


@pytest.mark.parametrize("address", ["1 High St\nLondon", "1 High St\nFlat 2, London", "a\n\nb, c"])
@pytest.mark.parametrize("place", range(3))
def test_an_address_on_several_lines_reads(address, place):
    rows = [["order_id", "amount"], ["A", "100"], ["B", "5"]]
    for row, cell in zip(rows, ["address", address, "Leeds"], strict=True):
        row.insert(place, cell)
    csv.writer(text := io.StringIO()).writerows(rows)
    assert inputs(text.getvalue())[0] == {"order_id": "A", "amount": "100", "address": address}


def test_a_quoted_word_is_text():
    assert inputs('order_id\tname\tamount\nA\t"Oak" shelf\t5\n')[0]["name"] == '"Oak" shelf'


NOTES = [
    *("", "Lamp", '27" screen', '"Oak shelf', 'big"', '"Oak" shelf', '""', "a, b", "a; b", "x\ty"),
    *("1 High St\nLeeds", "# note", "Total", "合计", "-----", "5", "12,50", "'t Hof", "=1+1"),
]


def random_file(chance):
    """By a careful writer, or by one that joins its cells and quotes nothing."""
    separator, is_careful = chance.choice(",;\t|"), chance.random() < 0.5
    names = ["order_id", "amount", *["note", "to"][: chance.randint(0, 2)]]
    chance.shuffle(names)
    notes = [n for n in NOTES if is_careful or not {separator, "\n"} & set(n)]
    prefix = chance.choice(["", "#", "A-", "#A", "Total "])
    orders = {
        f"{prefix}{1000 + number}": Decimal(chance.randint(1, 9_000_000)) / chance.choice([1, 100])
        for number in range(chance.randint(1, 6))
    }
    rows = [names]
    for order_id, amount in orders.items():
        own = {"order_id": order_id, "amount": str(amount)}
        rows.append([own.get(name) or chance.choice(notes) for name in names])
    if chance.random() < 0.3:
        rows.append(
            [{"order_id": "Total", "amount": str(sum(orders.values()))}.get(n, "") for n in names]
        )
    before, after = (chance.choice([[], [["# Exported today"]], [[]]]) for _end in range(2))
    rows = [*before, *rows, *after]
    if not is_careful:
        return "\n".join(map(separator.join, rows)), orders, False
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue(), orders, True


def test_no_accepted_file_has_fewer_orders_or_another_total_than_it_was_written_with():
    chance, accepted = random.Random(17), Counter()
    for _each in range(1500):
        text, orders, is_careful = random_file(chance)
        try:
            found = amounts(text)
        except Refused:
            accepted[is_careful, False] += 1
        else:
            accepted[is_careful, True] += 1
            assert {name: Decimal(amount) for name, amount in found.items()} == orders, text
    # Refusing everything would pass too.
    assert accepted[True, True] > 20 * accepted[True, False]
    assert accepted[False, True] > accepted[False, False] > 0


@pytest.mark.parametrize("cell", ["2.02603E+27", "4,2E+15", "#N/A", "2026030100001230000000000000"])
def test_an_id_that_a_spreadsheet_has_spoilt_is_refused(cell):
    with pytest.raises(BadRows, match=r"Row 2: .*spreadsheet"):
        read(f"order_id;amount\n{cell};5\n")


def test_a_long_id_is_refused_only_as_a_workbooks_number():
    whole = "2026030100001234567"
    assert amounts(workbook(a=[HEAD[:2], [whole, 5]])) == {whole: "5"}
    with pytest.raises(BadRows, match="rounded this id"):
        read(workbook(a=[HEAD[:2], [float(whole), 5]]))


@pytest.mark.parametrize("cell", ['"=""0071"""', "`0071", "'0071", "0071\t", '"\t0071"'])
def test_what_keeps_a_spreadsheet_from_converting_a_cell_is_taken_off(cell):
    assert amounts(f"order_id,amount\n{cell},5\n") == {"0071": "5"}


def test_a_merged_cell_counts_for_each_of_its_rows_unless_it_is_an_amount():
    rows = [HEAD, ["A", 5, "EUR"], ["B", 6, None]]
    book = workbook(a=rows, change=lambda sheet: sheet.merge_cells("C2:C3"))
    assert [each["currency"] for each in inputs(book)] == ["EUR", "EUR"]
    for cells, told in {"B2:B3": "Row 3: amount: .*shared total", "B2:C2": "Cell C2"}.items():
        with pytest.raises(BadRows, match=told):
            read(workbook(a=rows, change=lambda sheet, cells=cells: sheet.merge_cells(cells)))


def test_a_formula_with_no_saved_result_is_named():
    with pytest.raises(BadRows) as raised:
        read(workbook(a=[HEAD, ["A", 5, "=D1"], ["=A2", "=B2", "=C2"]]))
    assert "Cell C2" in raised.value.faults[2]
    assert "Cell A3" in raised.value.faults[3]


def test_a_hidden_sheet_is_read_only_when_it_is_named():
    book = workbook(
        shown=[HEAD[:2], ["A", 1]],
        old=[HEAD, ["B", 2, "EUR"]],
        change=lambda sheet: setattr(sheet, "sheet_state", "hidden"),
    )
    assert (amounts(book), amounts(book, sheet="old")) == ({"A": "1"}, {"B": "2"})


def test_hidden_rows_need_a_choice():
    def hide(sheet):
        sheet.row_dimensions[3].hidden = True

    book = workbook(a=[HEAD[:2], ["A", 1], ["B", 2]], change=hide)
    with pytest.raises(Invalid, match=r"row 3.* --hidden-rows"):
        read(book)
    assert list(amounts(book, hidden_rows="read")) == ["A", "B"]
    assert list(amounts(book, hidden_rows="skip")) == ["A"]
    assert "Skipped row 3, hidden in the sheet." in read(book, hidden_rows="skip").notes


def test_an_id_is_read_as_its_format_shows_it():
    book = workbook({"A2": '"PO-"0000', "C2": "000\\-0000"}, a=[[*HEAD[:2], "zip"], [17, 5, 12345]])
    assert inputs(book) == [{"order_id": "PO-0017", "amount": "5", "zip": "001-2345"}]


@pytest.mark.parametrize("look", ["[$€-407]#,##0.00", '#,##0.00 "€"', "[$EUR] 0.00", "€0.00"])
def test_a_currency_in_a_cells_format_must_be_the_rows(look):
    book = workbook({"B2": look}, a=[HEAD[:2], ["A", 5]])
    with pytest.raises(BadRows, match="is not in CNY"):
        read(book)
    assert inputs(book, set={"currency": "EUR"})[0]["currency"] == "EUR"


def test_an_empty_cell_in_the_last_column_adds_no_cells(monkeypatch):
    monkeypatch.setattr(tables, "MOST_CELLS", 100)
    book = workbook({f"XFD{n}": "0.0" for n in (1, 2)}, a=[HEAD[:2], ["A", 5]])
    assert amounts(book) == {"A": "5"}
    with pytest.raises(TooLarge, match="100 cells"):
        read(workbook(a=[HEAD[:2], *([f"A{number}", 5] for number in range(60))]))


class Parcel(BaseModel):
    weight: int = 1
    to: str = "store"


def test_the_preview_shows_what_the_workflow_gets(serve_graphs):
    serve_graphs(parcel=chain(("pack", lambda state: {}), state=Parcel))
    with pytest.raises(Invalid, match="uses none of the file's columns: kilos, place"):
        read("kilos,place\n5,Leeds\n", "parcel")
    file = read("weight,place\n5,Leeds\n", "parcel")
    assert file.preview == [[2, None, {"weight": 5, "to": "store"}, ["to"]]]
    assert "The workflow does not use these columns: place." in file.notes


LINES = "Name,Total,Currency,Item\n#1,50,USD,Desk\n#2,7,USD,Pen\n#1,{},{},Chair\n"
COMBINED = {"map": {"order_id": "Name", "amount": "Total"}, "combine": True}


@pytest.mark.parametrize("total", ["", "50.00"])
def test_combined_rows_take_their_fields_from_the_first_and_are_all_listed(total):
    first, second = inputs(LINES.format(total, ""), **COMBINED)
    assert (first["amount"], first["currency"], second["order_id"]) == ("50", "USD", "#2")
    assert [line["item"] for line in first["rows"]] == ["Desk", "Chair"]


def test_lines_that_disagree_are_refused_or_added_up():
    with pytest.raises(BadRows, match=r"Row 4: Total: .* row 2.* --sum"):
        read(LINES.format("9950.10", "USD"), **COMBINED)
    assert amounts(LINES.format("9950.10", "USD"), sum=["amount"], **COMBINED)["#1"] == "10000.10"
    with pytest.raises(BadRows, match="Row 4: Currency: This is not as in row 2"):
        read(LINES.format("1", "EUR"), sum=["amount"], **COMBINED)


def test_only_the_rows_asked_for_are_read():
    text = "order_id,amount,Type\nA,5,Sale\nB,-5,Refund\nC,6,sale\n"
    file = read(text, only={"Type": "Sale"})
    assert [row.key for row in file.rows] == ["A", "C"]
    assert "Read only the rows with Type = Sale. Rows left out: 1." in file.notes


@pytest.mark.parametrize(
    "text",
    [
        'order_id,item,amount,note\nA1,"big,20000\nA2,shelf 12",50,y\n',
        'order_id,amount,note\nA1,10,"big\nA2,20000,red, oak, 12"\n',
    ],
)
def test_a_stray_quote_is_found_in_rows_of_the_wrong_width(text):
    with pytest.raises(Invalid, match="A quote in row 2"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        'order_id,address,amount\nA,"1 High St, Flat 2\nLeeds, UK",10\n',
        'order_id,amount,address\nA,10,"Shop\nVia Roma, 12, Milano"\n',
    ],
)
def test_an_addresss_own_commas_and_numbers_make_no_row(text):
    assert amounts(text) == {"A": "10"}


@pytest.mark.parametrize(
    "label", ["合计金额", "Total (2 orders)", "本页合计", "總計", "Gesamtsumme"]
)
def test_a_total_is_no_order_however_it_is_worded(label):
    text = f"order_id,amount\nA1,10\nA2,20\n{label},30\n"
    assert list(amounts(text)) == ["A1", "A2"]
    with pytest.raises(BadRows, match="Row 4: This looks like a total"):
        read(text + "A3,5\n")


@pytest.mark.parametrize("rest", ["# Refunds\norder_id,amount,a,b,c,d\nR1,10,,,,", "#A2,,GBP,,,"])
def test_what_only_looks_like_a_comment_is_a_bad_row(rest):
    with pytest.raises(BadRows, match="Row 3"):
        read(f"order_id,amount,a,b,c,d\nA1,10,,,,\n{rest}\n")


def test_a_word_in_an_amounts_format_must_be_its_currency():
    for word in ("万元", "欧元"):
        book = workbook({"B2": f'0.00"{word}"'}, a=[HEAD[:2], ["A", 2]])
        with pytest.raises(BadRows, match=word):
            read(book)
    assert amounts(book, set={"currency": "EUR"}) == {"A": "2.00"}


@pytest.mark.parametrize(("cell", "look"), [(17, '"PO-"General'), ("17", '"PO-"@')])
def test_an_id_gets_its_formats_prefix_whatever_its_type(cell, look):
    assert list(amounts(workbook({"A2": look}, a=[HEAD[:2], [cell, 5]]))) == ["PO-17"]


def test_an_orders_later_lines_go_with_its_status():
    text = "order_id,Status,amount,item\n1,paid,9,Desk\n1,,,Chair\n2,open,5,Pen\n2,,,Ink\n"
    [order] = inputs(text, only={"Status": "paid"}, combine=True)
    assert [line["item"] for line in order["rows"]] == ["Desk", "Chair"]


def test_refunds_and_amounts_that_may_be_shares_are_pointed_out():
    text = "order_id,amount,Type\nA,6000,Sale\nA,6000,Sale\nB,5,Refund\n"
    notes = " ".join(read(text, combine=True).notes)
    assert "row 4 may not be sales (Type = Refund)" in notes
    assert "the amount of row 2 stands again" in notes
    workflow = registry.get("order_risk")
    assert not suggest(workflow, open_table(workflow, text.encode(), Options()), Options()).combine


@pytest.mark.parametrize("amount", ["true", "[1]", "{}"])
@pytest.mark.parametrize("summed", [[], ["amount"]])
def test_a_line_whose_amount_is_no_number_is_a_bad_row(amount, summed):
    text = f'[{{"order_id": "A", "amount": 1}}, {{"order_id": "A", "amount": {amount}}}]'
    with pytest.raises(BadRows, match="Row 2: amount: This must be a number"):
        read(text, combine=True, sum=summed)
