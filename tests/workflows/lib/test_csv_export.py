import csv
import io
import itertools
from decimal import Decimal

import pytest

from workflows.lib.csv_export import CUT, LONGEST_CELL, cell, write_csv


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+2", "@SUM(A1)", " =1", "\u200b=1", "＝1", "-"])
def test_what_could_be_a_formula_stays_text(text):
    assert cell(text) == "'" + text


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_no_cell_is_a_formula_whatever_separator_the_reader_expects(delimiter):
    row = ["a", "x;=1", "x\n=1", "\t=1", 'x;"=1', "x,=1", "x\r@a"]
    text = b"".join(write_csv(["=head"], [row])).decode("utf-8-sig")
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    assert [each for found in rows for each in found if each.startswith(("=", "@"))] == []


def test_ordinary_values_are_left_as_they_are():
    values = ['订单, 第"一"批', -5, "-12.50", Decimal("1E+3"), None, True, {"a": "是"}, "a=b"]
    text = b"".join(write_csv(["名"], [values])).decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(text))) == [
        ["名"],
        ['订单, 第"一"批', "-5", "-12.50", "1000", "", "true", '{"a":"是"}', "a=b"],
    ]


def test_a_cell_too_long_for_excel_is_cut_and_says_so():
    assert cell("😀" * LONGEST_CELL) == "😀" * (LONGEST_CELL // 2) + CUT


def test_rows_are_read_only_as_they_are_needed():
    assert next(write_csv(["n"], ([n] for n in itertools.count()))).startswith(
        b"\xef\xbb\xbfn\r\n0"
    )
