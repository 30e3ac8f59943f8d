"""What follows from conditions alone, whatever items there have been.

Tests only change their verdict at the values that they name, so it is enough to try those, their
neighbours, and one text that none of them names.
"""

from collections.abc import Sequence
from decimal import MAX_PREC, Decimal, localcontext
from typing import Any

from approvals.policies.conditions import IN_LIST, holds
from approvals.questions.helpers import as_number

When = Sequence[dict[str, Any]]
STEP = Decimal("1e-40")
OTHER_TEXT = "\x00"
# Adding a step to a number beyond this would take a digit for each power of ten.
LARGEST_EXPONENT = 400


def can_hold(when: When) -> bool:
    when = _without_lists(when)
    return all(_passing(when, field, when) for field in {each["field"] for each in when})


def covers(wider: When, narrower: When) -> bool:
    """Whether all that meets `narrower` also meets `wider`."""
    if any(each["op"] == IN_LIST and each not in narrower for each in wider):
        return False
    wider, narrower = _without_lists(wider), _without_lists(narrower)
    fields = {each["field"] for each in narrower}
    return all(
        each["field"] in fields
        and all(
            holds(v, each["op"], each["value"]) for v in _passing(narrower, each["field"], wider)
        )
        for each in wider
    )


def _without_lists(when: When) -> When:
    """Lists change, so anything may be on one."""
    return [each for each in when if each["op"] != IN_LIST]


def _passing(when: When, field: str, others: When) -> list[Any]:
    named = [each["value"] for each in [*when, *others] if each["field"] == field]
    values = [v for each in named for v in (each if isinstance(each, list) else [each])]
    numbers = [
        n for n in map(as_number, values) if n is not None and abs(n.adjusted()) < LARGEST_EXPONENT
    ]
    with localcontext(prec=MAX_PREC):
        near = [str(number + step) for number in numbers for step in (-STEP, STEP)]
    own = [each for each in when if each["field"] == field]
    tried = [*values, *near, OTHER_TEXT, True, False]
    return [v for v in tried if all(holds(v, each["op"], each["value"]) for each in own)]
