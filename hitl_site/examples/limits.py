"""Tells the checks of policies which orders are held at all."""

from importlib import import_module
from typing import Any

from approvals.policies.samples import ASKS_ONLY_WHEN

ORDER_RISK = "hitl_site.examples.order_risk"


def above_the_limit() -> list[dict[str, Any]]:
    return [
        {"field": "amount", "op": ">", "value": f"{import_module(ORDER_RISK).review_limit():f}"}
    ]


ASKS_ONLY_WHEN[f"{ORDER_RISK}:graph"] = above_the_limit
