import io
import json
import shlex
from decimal import Decimal

import pytest
from django.core.management import call_command
from pydantic import BaseModel

from tests.driving import chain
from workflows.errors import Refused
from workflows.imports.validation import BadRows
from workflows.models import Run
from workflows.runs.control import cancel_run

pytestmark = pytest.mark.django_db(transaction=True)

ORDERS = "order_id,amount,currency,zip\n007,10000.00,,01234\n008,10000.01,GBP,\n"


class Parcel(BaseModel, extra="forbid"):
    count: int
    weight: float = 1.0
    price: Decimal | None = None
    fragile: bool = False
    floor: int | None


def start(*args):
    call_command("start", *args, stdout=(printed := io.StringIO()))
    return printed.getvalue()


@pytest.fixture
def start_file(tmp_path):
    def run(content, *args, workflow="order_risk"):
        file = tmp_path / "rows.csv"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return start(workflow, f"--file={file}", *args)

    return run


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_one_run_starts_once_under_its_key():
    args = ["order_risk", "--input", '{"order_id": "A", "amount": 5}', "--key=A"]
    assert lines(start(*args, "--dry-run")) == [{"order_id": "A", "amount": 5}]
    assert not Run.objects.exists()
    assert start(*args).startswith(f"Started run {Run.objects.get().pk}.\nNo worker")
    assert start(*args).startswith("Started nothing")
    for more in ([], ["--dry-run"]):
        with pytest.raises(Refused, match="already belongs"):
            start("order_risk", "--input", '{"order_id": "A", "amount": 6}', "--key=A", *more)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["nope", "--input={}"], "no workflow named"),
        (["order_risk", "--input="], "not valid JSON"),
        (["order_risk", '--input={"order_id": "A", "amount": NaN}'], "finite"),
        (["order_risk", '--input={"order_id": "A", "amount": -1}'], "amount"),
        (["order_risk", "--file=missing.csv"], "Cannot read missing.csv"),
    ],
)
def test_a_mistake_starts_nothing(args, words):
    with pytest.raises(Refused, match=words):
        start(*args)
    assert not Run.objects.exists()


def test_a_file_starts_one_run_a_row_and_nothing_the_second_time(start_file, work):
    assert start_file(ORDERS, "--key=order_id").startswith("Started 2 runs.")
    work()
    assert dict(Run.objects.values_list("key", "status")) == {"007": "done", "008": "waiting"}
    again = start_file(ORDERS, "--key=order_id")
    assert again == "Started nothing. The file's keys match 2 runs started before.\n"
    assert Run.objects.count() == 2


def test_a_dry_run_shows_exact_amounts_and_other_cells_as_typed(start_file):
    assert lines(start_file("\ufeff" + ORDERS, "--dry-run")) == [
        {"order_id": "007", "amount": "10000.00", "zip": "01234"},
        {"order_id": "008", "amount": "10000.01", "currency": "GBP", "zip": ""},
    ]
    assert not Run.objects.exists()


def test_the_schema_says_which_columns_are_numbers_and_booleans(start_file, serve_graphs):
    serve_graphs(parcel=chain(("pack", lambda state: {}), state=Parcel))
    text = "id,count,weight,price,fragile,floor\na,3,2.5,0.10,TRUE,2\nb,4,,,,\n"
    assert start_file(text, "--dry-run", "--key=id", workflow="parcel").splitlines() == [
        '{"count":3,"weight":2.5,"price":"0.10","fragile":true,"floor":2}',
        '{"count":4,"floor":null}',
    ]
    with pytest.raises(BadRows, match=r"Row 2: count: .* whole number\. fragile: Write true"):
        start_file("count,fragile,floor\n1.5,maybe,1\n", workflow="parcel")


def test_an_amount_that_could_mean_two_things_is_settled_only_by_its_column(start_file):
    for others in ("", "B,2.50\n"):
        with pytest.raises(BadRows, match=r"Row 2: amount: .*10500 or 10\.5.*--decimal-mark"):
            start_file(f"order_id,amount\nA,10.500\n{others}")
    settled = start_file("order_id,amount\nA,10.500\n", "--decimal-mark=,", "--dry-run")
    assert lines(settled)[0]["amount"] == "10500"
    for other, amount in {"0.125": "10.500", '"2,50"': "10500"}.items():
        printed = start_file(f"order_id,amount\nA,10.500\nB,{other}\n", "--dry-run")
        assert lines(printed)[0]["amount"] == amount


def test_every_bad_row_is_listed_and_no_good_one_starts(start_file):
    start_file("order_id,amount\nOLD,1\n", "--key=order_id")
    rows = ["A,5", "B,-5", "", "C,NaN", "A,6", "NEW,2", "D", "E,1,1", "F,", '"G\nH",7', " ,8"]
    with pytest.raises(BadRows) as raised:
        start_file("\n".join(["order_id,amount", *rows]), "--key=order_id")
    expected = {3: "amount", 5: "amount", 6: "also in row 2", 8: "has 1"}
    expected |= {9: "has 3", 10: "amount", 12: "order_id"}
    assert list(raised.value.faults) == list(expected)
    assert all(words in raised.value.faults[number] for number, words in expected.items())
    assert str(raised.value).endswith("Rows to correct: 7 of 10.")
    assert Run.objects.count() == 1


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        ("id,amount\nA,1\n", "no column named “order_id”"),
        ("order_id,amount,amount\nA,1,2\n", "More than one column"),
        ("order_id,,amount\nA,1,2\n", "Column 2 has no name"),
        ('order_id,amount\nA,1\n"B,2\nC,3\n', "Row 3 is not valid CSV"),
        (b"\xd0\xcf\x11\xe0", "old xls"),
        (b"PK\x03\x04broken", "not a readable xlsx"),
        ('[{"order_id": "A"', "not valid JSON"),
        ("A,5,GBP\norder_id,amount,currency\nB,6,GBP\n", "--header-row"),
    ],
)
def test_a_file_that_cannot_be_read_starts_nothing(start_file, content, words):
    with pytest.raises(Refused, match=words):
        start_file(content, "--key=order_id")
    assert not Run.objects.exists()


def test_a_changed_order_stops_the_file_unless_it_is_to_be_skipped_or_sent_again(start_file):
    start_file("order_id,amount\nA,1\nB,1\n")
    cancel_run(Run.objects.get(key="B").pk)
    changed = "order_id,amount\nA,2\nB,2\nC,2\n"
    for more in ([], ["--dry-run"]):
        with pytest.raises(BadRows, match=r"(?s)Row 2: .*other input.*Row 3: .*--resend"):
            start_file(changed, *more)
    assert start_file(changed, "--skip-changed").startswith("Started 1 run. ")
    assert "cancelled run: 1." in start_file(changed, "--skip-changed", "--resend")
    assert Run.objects.get(key="B").replaced_by.input["amount"] == "2"


def test_again_repeats_a_file_that_is_given_no_key(start_file):
    assert [start_file(ORDERS, *more)[:15] for more in ([], [], ["--again"])] == [
        *("Started 2 runs.", "Started nothing", "Started 2 runs.")
    ]


def test_columns_are_suggested_and_remembered(start_file):
    shop = "Order Number,Order Total,Item\n{0},50,Desk\n{0},,Chair\n"
    with pytest.raises(Refused, match="use: ") as raised:
        start_file(shop.format(1))
    flags = shlex.split(str(raised.value).partition("use: ")[2])
    assert flags == ["--map", "order_id=Order Number", "--map", "amount=Order Total", "--combine"]
    start_file(shop.format(1), *flags)
    start_file(shop.format(2))
    assert {run.key: len(run.input["rows"]) for run in Run.objects.all()} == {"1": 2, "2": 2}


def test_what_is_remembered_never_changes_a_command_that_works(start_file):
    start_file(ORDERS, "--only=currency=GBP")
    assert len(lines(start_file(ORDERS, "--dry-run"))) == 2


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--map=amount=Nope", "no column named “Nope”"),
        ("--map=amount=zip --map=amount=currency", "two values"),
        ("--map=amount=zip --map=order_id=zip", "two fields"),
        ("--map=amout=amount", "being read as “amout”"),
        ("--set=currency=EUR", "has a column for"),
        ("--sum=amount", "only where rows are combined"),
    ],
)
def test_choices_that_make_no_sense_are_refused(start_file, flags, words):
    with pytest.raises(Refused, match=words):
        start_file(ORDERS, *flags.split())
