import pytest

from workflows.errors import Invalid
from workflows.lib.numbers import read_number


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("¥50,000.00", "50000.00"),
        ("50 000,00", "50000.00"),
        ("50\u202f000,00 €", "50000.00"),
        ("５０，０００．５", "50000.5"),
        ("1.234.567", "1234567"),
        ("1.234,5", "1234.5"),
        ("1'234.50", "1234.50"),
        ("12,34,567", "1234567"),
        ("0.125", "0.125"),
        ("1234.567", "1234.567"),
        ("10.5000", "10.5000"),
        ("10,5", "10.5"),
        (".5", "0.5"),
        ("−$5", "-5"),
        ("USD -5", "-5"),
        ("100元", "100"),
        ("1.500e3", "1500"),
        ("-0", "0"),
        ("1" * 40, "1" * 40),
    ],
)
def test_reads_numbers_as_people_write_them(text, number):
    assert format(read_number(text), "f") == number


@pytest.mark.parametrize(
    "text",
    "|abc|NaN|Infinity|1e999|1e-999|10²|1_000|1,2,3|1 2|.|--5|-$-5|5%|5万|1,000.000,5".split("|"),  # noqa: SIM905
)
def test_refuses_what_is_not_a_number(text):
    with pytest.raises(Invalid):
        read_number(text)


@pytest.mark.parametrize(
    ("text", "large", "small"),
    [("10.500", "10500", "10.5"), ("10,500", "10500", "10.5"), ("-1.125", "-1125", "-1.1250")],
)
def test_an_ambiguous_number_is_refused_with_a_clear_way_to_write_each_reading(text, large, small):
    with pytest.raises(Invalid, match=f"Write {large} or {small} "):
        read_number(text)
    assert read_number(large) == read_number(small) * 1000


def test_a_known_decimal_mark_settles_the_reading():
    assert read_number("10.500", decimal_mark=",") == 10500
    assert read_number("10.500", decimal_mark=".") == 10.5
    with pytest.raises(Invalid):
        read_number("10,5", decimal_mark=".")


def test_a_whole_number_settles_the_reading_unless_it_could_be_ten():
    assert read_number("10.500", whole=True) == 10500
    assert read_number("10,000", whole=True) == 10000
    with pytest.raises(Invalid, match="10000 or 10"):
        read_number("10.000", whole=True)
    with pytest.raises(Invalid, match="whole"):
        read_number("10.5", whole=True)
