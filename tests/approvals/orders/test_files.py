"""A file's orders fare the same in any order of its rows, and as their rehearsal said."""

import random
from collections import Counter
from decimal import Decimal

import pytest

from approvals.models import Order
from approvals.orders.rehearsal import rehearse
from approvals.orders.spec import as_stored
from tests.approvals.orders.ordering import JUMP, SPLIT, order, rule, save, verdicts
from tests.driving import later
from tests.workflows.imports.reading import confirmed, imported, read
from workflows.db import sqlite
from workflows.imports import start
from workflows.imports.stop import cancel_held_runs, stop
from workflows.models import Run

pytestmark = pytest.mark.django_db(transaction=True)

RULES = [
    *(SPLIT, JUMP),
    rule("Repeat", "review", ("history.repeats_24h", ">=", 1)),
    rule("Peru", "block", ("country", "=", "Peru")),
    rule("Twice refused", "block", ("history.rejected", ">=", 2)),
]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(start, "BATCH_SIZE", 7)
    monkeypatch.setattr(sqlite, "GAP_SECONDS", 0)


def csv_of(orders):
    lines = [list(orders[0]), *(each.values() for each in orders)]
    return "\n".join(",".join(map(str, each)) for each in lines).encode()


def by_definition(orders):
    """Each verdict, worked out the slow way."""
    found = {}
    for this in sorted(orders, key=lambda each: (each["hours"], int(each["id"]))):
        earlier = [e for e in orders if e["id"] in found and e["customer"] == this["customer"]]
        recent = [e["amount"] for e in earlier if this["hours"] - e["hours"] < 24]
        largest, amount = max((e["amount"] for e in earlier), default=None), this["amount"]
        jumps = largest and amount >= max(5 * largest, 2500)
        if this["country"] == "Peru" or [found[e["id"]] for e in earlier].count("block") >= 2:
            found[this["id"]] = "block"
        else:
            is_held = amount + sum(recent) > 10000 or jumps or amount in recent
            found[this["id"]] = "review" if is_held else "pass"
    return found


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_rows_fare_as_the_definition_and_the_rehearsal_say(seed, work):
    chance = random.Random(seed)
    orders = [
        {
            "id": str(number),
            "amount": Decimal(chance.choice(["40", "499.99", "2500", "3000.50", "6000"])),
            "hours": chance.randrange(8) * 12,
            "customer": chance.choice("abcd"),
            "country": "Peru" if chance.random() < 0.15 else "Chile",
        }
        for number in chance.sample(range(1, 200), 40)
    ]
    save(*RULES)
    rows = [
        order(e["id"], e["amount"], e["hours"], e["customer"], country=e["country"]) for e in orders
    ]
    file = read(csv_of(rows))
    # A worker that is quicker than the import.
    start.start_rows(confirmed(file), file.rows, lambda count: work())
    work()
    assert verdicts() == (wanted := by_definition(orders))
    assert len(set(wanted.values())) == 3
    found = rehearse(as_stored({"rules": RULES}))
    real = Order.objects.values_list("assessment", flat=True)
    assert found.verdicts == Counter(wanted.values())
    assert found.matches == Counter(e["name"] for each in real for e in each["rules"])
    assert (found.newly_held.count, found.newly_blocked.count, found.released.count) == (0, 0, 0)


def test_rows_with_no_time_go_by_their_ids(work):
    save(SPLIT)
    imported(csv_of([order(f"A-{n}", 1001, None) for n in range(11, 0, -1)]))
    work()
    assert {name for name, verdict in verdicts().items() if verdict == "review"} == {"A-10", "A-11"}


def cut_off_import():
    def cut_off(count):
        raise KeyboardInterrupt

    file = read(csv_of([order(str(n), 5) for n in range(10)]))
    with pytest.raises(KeyboardInterrupt):
        start.start_rows(batch := confirmed(file), file.rows, cut_off)
    start.release_abandoned_rows()
    assert (Run.objects.count(), Run.objects.due().count()) == (7, 0)
    return batch


def test_the_rows_of_a_command_that_was_cut_off_are_not_held_for_good():
    cut_off_import()
    with later(minutes=1):
        start.release_abandoned_rows()
    assert Run.objects.due().count() == 7


def test_the_rows_of_a_stopped_import_are_never_let_go():
    stop(cut_off_import(), None)
    with later(minutes=1):
        start.release_abandoned_rows()
    assert Run.objects.due().count() == 0
    cancel_held_runs()
    assert set(Order.objects.values_list("outcome", flat=True)) == {"cancelled"}


def test_a_customer_under_another_heading_is_pointed_out_and_offered():
    data = b"Order ID,Amount,Currency,Customer ID,Date\n1,5,GBP,16000,2026-03-02"
    found = read(data)
    assert [note for note in found.notes if "Take care" in note] == [
        f"Take care: no column is read as “{name}”, which the workflow goes by. "
        f"If “{heading}” holds it, use --map."
        for name, heading in [("customer", "Customer ID"), ("placed_at", "Date")]
    ]
    mapped = read(data, map={"customer": "Customer ID", "placed_at": "Date"})
    assert not any("Take care" in note for note in mapped.notes)
