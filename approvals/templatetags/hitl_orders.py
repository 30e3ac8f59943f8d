"""Small pieces of the pages about orders."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Any

from django import template
from django.utils import dateformat, timezone
from django.utils.dateparse import parse_date, parse_datetime
from django.utils.translation import gettext as _

from approvals.display import charts
from approvals.display.sentences import conditions_phrase
from approvals.models import Approval, Order
from approvals.orders.reading import amount_from, time_in
from approvals.questions import kind_of, order_reasons
from approvals.runs.order_story import Story
from workflows.lib.money import figure, money, rounded_money

register = template.Library()
for _function in (
    *(conditions_phrase, figure, rounded_money, amount_from),
    *(order_reasons.findings, order_reasons.no_rate, order_reasons.times),
):
    register.filter(_function)

# Only these are grouped in thousands. Any other number may be an id or a postcode.
COUNTED = re.compile(r"(^|[\W_])(quantity|qty|count|units|pieces|lines)$|数量", re.IGNORECASE)
DEEPEST = 3
LOOKS = {
    Order.Outcome.UNJUDGED: "queued",
    Order.Outcome.PASSED: "done",
    Order.Outcome.HELD: "waiting",
    Order.Outcome.APPROVED: "approve",
    Order.Outcome.REJECTED: "reject",
    Order.Outcome.BLOCKED: "blocked",
}


@register.filter
def is_order(approval: Approval) -> bool:
    return kind_of(approval.kind).is_order


@register.filter
def look(order: Order) -> str:
    return LOOKS.get(Order.Outcome(order.outcome), "cancelled")


@register.filter
def with_year(moment: datetime) -> str:
    return dateformat.format(timezone.localtime(moment), _("j M Y, H:i"))


@register.filter
def formatted(value: Any, name: str = "", depth: int = 0) -> Any:
    """An order's details, with its dates and quantities written for people."""
    if isinstance(value, dict) and depth < DEEPEST:
        return {key: formatted(each, key, depth + 1) for key, each in value.items()}
    if isinstance(value, list) and depth < DEEPEST:
        return [formatted(each, "", depth + 1) for each in value]
    if (name, depth) == ("placed_at", 1) and (placed := time_in(value)) and ":" in str(value):
        return f"{with_year(placed)} {dateformat.format(timezone.localtime(placed), 'T')}"
    if COUNTED.search(name) and re.fullmatch(r"[1-9][0-9]{3,14}", str(value)):
        return figure(value)
    return _date(value) if isinstance(value, str) else value


def _date(text: str) -> str:
    """In the zone that it was written in, if it names one."""
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text) and (day := parse_date(text)):
            return dateformat.format(day, _("j M Y"))
        if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:", text) and (moment := parse_datetime(text)):
            return f"{dateformat.format(moment, _('j M Y, H:i'))} {moment.tzname() or ''}".strip()
    except ValueError:
        pass
    return text


@register.filter
def history_chart(story: Story) -> dict[str, Any]:
    lines = [*reversed(story.earlier), story.own]
    drawn = charts.bars([each.size for each in lines], Decimal(story.known["limit"]))
    return drawn | {"bars": list(zip(drawn["bars"], lines, strict=True))}


@register.filter
def limit_of(known: dict[str, Any]) -> str:
    return (
        money(known["limit"], known["currency"])
        if known["currency"]
        else figure(known["limit"], 18)
    )
