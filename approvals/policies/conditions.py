"""Tests the conditions of a policy or an order rule."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from approvals.models import OrderRules
from approvals.order_rules import plain_key
from approvals.questions.helpers import as_number
from workflows.lib import strict_json

ORDERINGS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}

# The objects in which a field is looked for, in turn.
Subject = Sequence[Any]
ABSENT = object()
IN_LIST = "in_list"
# The `plain_key` of each entry, by the list's name.
Lists = Mapping[str, frozenset[str]]


class CannotCompare(Exception):
    def __init__(self, field: str, value: Any, condition: str) -> None:
        super().__init__(
            f"“{field}” is {strict_json.dumps(value)[:80]}, which cannot be tested by {condition}"
        )
        self.field = field


def all_hold(
    conditions: Iterable[dict[str, Any]], subject: Subject, lists: Lists | None = None
) -> bool:
    """Raises `CannotCompare`, unless another condition already rules the policy out.

    Without `lists`, those of the order rules in force are used.
    """
    doubt = None
    for condition in conditions:
        field, op, wanted = condition["field"], condition["op"], condition["value"]
        found = value_in(subject, field)
        if found is ABSENT:
            return False
        verdict = _is_listed(found, wanted, lists) if op == IN_LIST else holds(found, op, wanted)
        if verdict is False:
            return False
        if verdict is None:
            doubt = doubt or CannotCompare(field, found, f"“{op} {strict_json.dumps(wanted)[:80]}”")
    if doubt:
        raise doubt
    return True


def value_in(subject: Subject, field: str) -> Any:
    """`ABSENT` if it is in none of the subject's objects."""
    return next((v for each in subject if (v := _look_up(each, field)) is not ABSENT), ABSENT)


def holds(found: Any, op: str, wanted: Any) -> bool | None:
    """Whether one condition holds. None if the values cannot be compared."""
    if op in ORDERINGS:
        left, right = as_number(found), as_number(wanted)
        return None if left is None or right is None else bool(ORDERINGS[op](left, right))
    if op == "in":
        verdicts = {_equal(found, each) for each in wanted}
        return True if True in verdicts else None if verdicts == {None} else False
    equal = _equal(found, wanted)
    return None if equal is None else equal == (op == "=")


def _is_listed(found: Any, name: str, lists: Lists | None) -> bool | None:
    entries = (OrderRules.in_force().lists if lists is None else lists).get(name)
    return (
        None if entries is None or isinstance(found, dict | list) else plain_key(found) in entries
    )


def _equal(found: Any, wanted: Any) -> bool | None:
    if found is None or wanted is None:
        return found is wanted
    # Two texts are compared as text, so that the id "007" is not "7".
    if type(found) is type(wanted) and isinstance(found, str | bool):
        return bool(found == wanted)
    left, right = as_number(found), as_number(wanted)
    return None if left is None or right is None else left == right


def _look_up(value: Any, field: str) -> Any:
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    if not isinstance(value, dict):
        return ABSENT
    head, dot, rest = field.partition(".")
    # The deeper value first: a key named "args.amount" must not stand in for the real one.
    deeper = _look_up(value.get(head), rest) if dot else ABSENT
    return value.get(field, ABSENT) if deeper is ABSENT else deeper
