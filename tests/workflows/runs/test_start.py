import pytest

from workflows.errors import Conflict, Invalid, Malformed, TooLarge
from workflows.lib import strict_json
from workflows.runs.start import start_run

ORDER = {"order_id": "A", "amount": 5}
pytestmark = pytest.mark.django_db


def test_the_same_key_and_input_give_the_same_run():
    run, new = start_run("order_risk", ORDER, key="k")
    assert new
    assert start_run("order_risk", dict(reversed(ORDER.items())), key="k") == (run, False)
    with pytest.raises(Conflict):
        start_run("order_risk", {**ORDER, "amount": 6}, key="k")


@pytest.mark.parametrize("key", ["", " ", "a\x00", "k" * 256])
def test_a_bad_key_is_refused(key):
    with pytest.raises(Invalid, match="key"):
        start_run("order_risk", ORDER, key=key)


def test_an_unknown_workflow_lists_the_known_ones():
    with pytest.raises(Invalid, match="order_risk"):
        start_run("nope", {})


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("{", Malformed),
        (b'"\xff"', Malformed),
        ("NaN", Invalid),
        ("1e999", Invalid),
        ("1e-999", Invalid),
        (str(2**64), Invalid),
        ("9" * 5000, Invalid),
        ('"\\ud800"', Invalid),
        ('{"amount": 1, "amount": 2}', Invalid),
        ("[" * 65 + "]" * 65, Invalid),
        ("[" * 100_000, Invalid),
        (" " * 2**20 + "1", TooLarge),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_json_that_cannot_be_stored_faithfully_is_refused(text, refusal):
    with pytest.raises(refusal):
        strict_json.parse(text)


def test_json_at_the_limits_is_read():
    assert strict_json.dumps(strict_json.parse("[" * 64 + "]" * 64)) == "[" * 64 + "]" * 64
    assert strict_json.parse(f"[{2**64 - 1}, 0.10000000000000001, 0.0]") == [2**64 - 1, 0.1, 0.0]
