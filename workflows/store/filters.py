"""Which items a search's filter lets through, and which namespaces a listing's conditions."""

import operator
from collections.abc import Mapping
from typing import Any

from langgraph.store.base import MatchCondition

ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def passes(value: Mapping[str, Any], wanted: Mapping[str, Any] | None) -> bool:
    return all(_fits(value.get(key), each) for key, each in (wanted or {}).items())


def is_listed(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    size = len(condition.path)
    start = {"prefix": 0, "suffix": len(namespace) - size}[condition.match_type]
    pairs = zip(condition.path, namespace[start:], strict=False)
    return size <= len(namespace) and all(wanted in ("*", label) for wanted, label in pairs)


def _fits(found: Any, wanted: Any) -> bool:
    if isinstance(wanted, list | tuple):
        is_as_long = isinstance(found, list | tuple) and len(found) == len(wanted)
        return is_as_long and all(map(_fits, found, wanted))
    if not isinstance(wanted, dict):
        return bool(found == wanted)
    if any(key.startswith("$") for key in wanted):
        return all(_compares(found, *each) for each in wanted.items())
    return isinstance(found, dict) and passes(found, wanted)


def _compares(found: Any, test: str, limit: Any) -> bool:
    if test in ("$eq", "$ne"):
        return bool(found == limit) == (test == "$eq")
    if test not in ORDERINGS:
        raise ValueError(f"The store has no filter {test!r}. Use $eq, $ne, {', '.join(ORDERINGS)}.")
    try:
        return bool(ORDERINGS[test](float(found), float(limit)))
    except (TypeError, ValueError):
        # Texts such as dates compare as texts. An item without the field is left out.
        are_texts = isinstance(found, str) and isinstance(limit, str)
        return are_texts and bool(ORDERINGS[test](found, limit))
