"""Reads an order's customer, time and amount into the columns by which its history is found."""

import contextlib
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from django.utils import timezone
from django.utils.dateparse import parse_datetime

from approvals.models import Order
from approvals.order_rules import plain_key
from approvals.questions.helpers import exact_amount
from workflows.imports.names import squeeze
from workflows.lib.values import column_text, jsonable

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
YEARS = range(1971, 9000)


def read_into(record: Order, order: Any) -> Order | None:
    """Needs `record.arrived_at`. None if this is no order."""
    amount = exact_amount(order.get("amount")) if isinstance(order, dict) else None
    if amount is None or not 0 < amount < 10**15 or order.get("order_id") is None:
        return None
    record.details = details_in(order)
    record.order_id = column_text(str(order["order_id"]), 100)
    record.amount = f"{amount:034.18f}"
    record.currency = column_text(str(order.get("currency") or ""), 20)
    record.customer = plain_key(record.details.get("customer"))
    record.placed_at = time_in(record.details.get("placed_at")) or record.arrived_at
    record.position = position_at(record.placed_at) + _sortable(record.order_id)
    return record


def details_in(order: dict[str, Any]) -> dict[str, Any]:
    """A blocked customer must not get through as "Customer", or inside a `details` object."""
    given = jsonable(order.get("details"))
    details = given if isinstance(given, dict) else {}
    if isinstance(inner := details.get("details"), dict):
        details = inner | details
    spelt = {squeeze(name): value for name, value in details.items() if value not in (None, "")}
    return details | {
        name: spelt[squeeze(name)]
        for name in ("customer", "placed_at")
        if details.get(name) in (None, "") and squeeze(name) in spelt
    }


def amount_from(padded: str) -> Decimal:
    return Decimal(padded.rstrip("0").rstrip("."))


def time_in(value: Any) -> datetime | None:
    """ISO 8601, or Unix time. With no zone it is in the desk's. "1/2/2026" could be two days."""
    text = str(value).strip()
    with contextlib.suppress(ValueError, OverflowError):
        if re.fullmatch(r"[0-9]{9,10}(\.[0-9]+)?|[0-9]{12,13}", text):
            seconds = float(text)
            found = EPOCH + timedelta(seconds=seconds / 1000 if seconds > 1e11 else seconds)
        elif not (found := parse_datetime(text.replace("/", "-"))):  # type: ignore[assignment]
            return None
        if timezone.is_naive(found):
            found = timezone.make_aware(found, timezone.get_default_timezone())
        return found.astimezone(UTC) if found.year in YEARS else None
    return None


def has_unreadable_time(details: dict[str, Any]) -> bool:
    return details.get("placed_at") not in (None, "") and not time_in(details["placed_at"])


def position_at(moment: datetime) -> bytes:
    """It sorts before every order that was placed then, and after every earlier one."""
    return max((moment - EPOCH) // timedelta(microseconds=1), 0).to_bytes(8)


def _sortable(order_id: str) -> bytes:
    """A run of digits goes by its value, so that A-9 is lower than A-10."""

    def with_length(digits: re.Match[bytes]) -> bytes:
        number = digits[0].lstrip(b"0")
        return b"0" + bytes([len(number)]) + number

    return re.sub(rb"[0-9]+", with_length, order_id.encode()) + b"\0" + order_id.encode()
