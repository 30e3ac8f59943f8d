"""A patch gives exactly the new HTML, and leaves out what the page has."""

from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.live.patches import between
from benchmarks.speed.clients import patched

TEXTS = st.lists(st.sampled_from(["", "<li>", "</li>", "订单 🙂", "a\r", "[0, 1]"])).map("\n".join)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(TEXTS, TEXTS)
def test_any_text_comes_back(old, new):
    assert patched(old, between(old, new)) == new


def test_rows_that_stay_are_not_sent_again():
    def rows(numbers):
        return "\n".join(f"<li id={n}>\nrow {n}\n</li>" for n in numbers)

    patch = between(rows(range(50)), rows([*range(7), *range(8, 51)]))
    assert [part for part in patch if isinstance(part, str)] == ["<li id=50>", "row 50"]
    assert len(patch) == 5
