"""What a graph calls to have an order judged. It needs no Django.

In a run of the desk, the saved order rules and the customer's history decide. Anywhere else, as
under plain LangGraph, only the limit does.
"""

import hashlib
import os
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any, Literal
from uuid import UUID

from workflows.lib.current_run import current_run
from workflows.lib.values import column_text

LONGEST_KEY = 200


@dataclass(frozen=True)
class Verdict:
    action: Literal["pass", "review", "block"]
    # In English, for the graph's state. Pages word it again for each reader.
    reason: str = ""


# Takes a run's id and its order. The desk puts its own here when it starts.
judges: list[Callable[[UUID, dict[str, Any]], Verdict]] = []


def assess(order: dict[str, Any]) -> Verdict:
    """`order` has `order_id`, a Decimal `amount`, `currency` and `details`."""
    if judges and (run_id := current_run.get()):
        return judges[0](run_id, order)
    limit = review_limit()
    return Verdict("review", above(limit)) if order["amount"] > limit else Verdict("pass")


def above(limit: Decimal, currency: str = "") -> str:
    return f"The amount is above the review limit of {f'{limit:,f} {currency}'.strip()}."


def review_limit() -> Decimal:
    """The limit where the order rules give none."""
    text = os.environ.get("HITL_ORDER_LIMIT") or "10000"
    try:
        if (limit := Decimal(text)) >= 0 and limit.is_finite():
            return limit
    except InvalidOperation:
        pass
    raise ValueError(f"HITL_ORDER_LIMIT must be a number such as 10000, not {text!r}.")


def plain_key(value: Any) -> str:
    """One spelling for a customer or a list's entry. Empty for what is neither text nor a number.

    A blocked customer must not get through as " ACME" or as 16000.0, which spreadsheets write.
    """
    if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal):
        return ""
    # "Cf" is the class of marks that cannot be seen, such as a space of no width.
    seen = "".join(each for each in column_text(str(value)) if unicodedata.category(each) != "Cf")
    text = " ".join(unicodedata.normalize("NFKC", seen).casefold().split())
    if whole := re.fullmatch(r"(\d+)\.0+", text):
        text = whole[1]
    return text if len(text) <= LONGEST_KEY else hashlib.sha256(text.encode()).hexdigest()
