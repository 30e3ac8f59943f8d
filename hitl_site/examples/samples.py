"""The made-up runs that `hitl serve --demo` starts."""

from datetime import datetime, timedelta
from typing import Any

ORDERS: list[dict[str, Any]] = [
    {
        "order_id": "ORD-001",
        "amount": "50000",
        "currency": "CNY",
        "customer": "Account 20417 (wholesale)",
        "item": "Height-adjustable desk, oak, 160 cm",
        "quantity": 20,
        "ship_to": "Shanghai",
        "payment": "Invoice, 30 days",
        "note": "Please deliver before the end of the month.",
    },
    {
        "order_id": "ORD-002",
        "amount": "1280.00",
        "currency": "CNY",
        "customer": "Account 11853",
        "item": "Monitor arm, dual",
        "quantity": 4,
        "ship_to": "Chengdu",
        "payment": "Card",
    },
    {
        "order_id": "ORD-003",
        "amount": "128600.00",
        "currency": "CNY",
        "customer": "客户 30962（连锁门店）",
        "item": "人体工学办公椅，深灰色",
        "quantity": 100,
        "ship_to": "广东省深圳市南山区",
        "payment": "预付三成，余款货到付清",
        "note": "新店下月开业，请分两批送货。收货地址与上次不同。",
    },
    {
        "order_id": "ORD-004",
        "amount": "18450.00",
        "currency": "EUR",
        "customer": "Account 27730 (reseller)",
        "lines": [
            {"item": "Meeting booth, two seats", "quantity": 3, "unit_price": "5400.00"},
            {"item": "Acoustic wall panel", "quantity": 30, "unit_price": "75.00"},
        ],
        "ship_to": "Rotterdam",
        "payment": "Bank transfer",
    },
    {
        "order_id": "ORD-005",
        "amount": "10000.00",
        "currency": "CNY",
        "customer": "Account 18204",
        "item": "Filing cabinet, three drawers",
        "quantity": 16,
        "ship_to": "Hangzhou",
        "payment": "Invoice, 30 days",
    },
    {
        "order_id": "ORD-006",
        "amount": "74925.00",
        "currency": "USD",
        "customer": "Account 31008 (opened today)",
        "item": "Desk lamp, brass",
        "quantity": 999,
        "ship_to": "Freight forwarder, Miami",
        "payment": "Card, third attempt",
        "note": "The billing and delivery countries differ.",
    },
    {
        "order_id": "ORD-007",
        "amount": "349.90",
        "currency": "GBP",
        "customer": "Account 09341",
        "item": "Cable tray, steel",
        "quantity": 10,
        "ship_to": "Leeds",
        "payment": "Card",
    },
    {
        "order_id": "ORD-008",
        "amount": "2399.00",
        "currency": "CNY",
        "customer": "Account 66610",
        "item": "Task chair, mesh",
        "quantity": 1,
        "ship_to": "Parcel locker, Ningbo",
        "payment": "Card",
    },
    {
        "order_id": "ORD-009",
        "amount": "9600.00",
        "currency": "CNY",
        "customer": "Account 14502",
        "item": "Standing mat",
        "quantity": 40,
        "ship_to": "Suzhou",
        "payment": "Invoice, 30 days",
    },
]


def _rule(name: str, action: str, *tests: tuple[str, str, Any]) -> dict[str, Any]:
    when = [{"field": field, "op": op, "value": value} for field, op, value in tests]
    return {"name": name, "action": action, "when": when}


ORDER_RULES = {
    "currency": "CNY",
    "rates": {"EUR": "7.8", "GBP": "9.1", "USD": "7.1"},
    "lists": {"blocked": ["Account 66610"]},
    "rules": [
        _rule("Blocked customer", "block", ("customer", "in_list", "blocked")),
        _rule("Sudden jump", "review", ("history.times_largest", ">=", 5), ("amount", ">=", 5000)),
        _rule("Large first order", "review", ("history.orders", "=", 0), ("amount", ">=", 8000)),
        _rule("Split order", "review", ("history.total_24h", ">", 10000), ("amount", "<=", 10000)),
        _rule("Repeat", "review", ("history.repeats_24h", ">=", 1), ("amount", ">=", 1000)),
    ],
}
# By customer: how many hours ago each earlier order was placed, and its amount in CNY.
PAST: dict[str, list[tuple[float, str]]] = {
    "Account 20417 (wholesale)": [
        *((3400, "2150.00"), (2700, "3480.00"), (2100, "1290.00"), (1500, "5620.00")),
        *((1000, "4100.00"), (650, "7850.00"), (260, "3260.00"), (3, "6400.00")),
    ],
    "客户 30962（连锁门店）": [
        (2900, "4860.00"),
        (1900, "7200.00"),
        (900, "6430.00"),
        (5, "9150.00"),
    ],
    "Account 18204": [(700, "6200.00")],
    "Account 14502": [(1200, "2700.00"), (0.1, "9600.00")],
}


def past_orders(now: datetime) -> dict[str, dict[str, Any]]:
    """By their ids, which follow the order in which they were placed."""
    rows = [(hours, name, amount) for name, own in PAST.items() for hours, amount in own]
    orders = [
        {
            "order_id": f"PAST-{number:03}",
            "amount": amount,
            "currency": "CNY",
            "customer": customer,
            "placed_at": (now - timedelta(hours=hours)).isoformat(timespec="seconds"),
        }
        for number, (hours, customer, amount) in enumerate(sorted(rows, reverse=True), 1)
    ]
    return {each["order_id"]: each for each in orders}


def _chat(request: str) -> dict[str, Any]:
    return {"messages": [{"role": "user", "content": request}]}


# By workflow, each run's input under its key. An empty input takes the example's defaults.
SAMPLES: dict[str, dict[str, Any]] = {
    "order_risk": {order["order_id"]: order for order in ORDERS},
    "feedback": {"Weekly report": {}},
    "plan_approval": {"Database move": {}},
    "two_questions": {"Returns article": {}},
    "gate": {"Release 4.2": {}},
    "review_draft": {"Maintenance notice": {}},
    "dangerous_tool": {"Basket clean-up": {}},
    "validate_answer": {"Returns question": {}},
    "subgraph_approval": {"Design laptops": {}},
    "parallel_signoffs": {"Hosting agreement": {}},
    "debug_pause": {"Catalogue search": {}},
    "typed_form": {"Shipment of ORD-002": {"order_id": "ORD-002"}},
    "notify_once": {"Refund of ORD-007": {}},
    "refund": {"Lost headphones": _chat("Order ORD_888 never arrived. Please refund it.")},
    "assistant": {
        "Folder clean-up": _chat("Delete old_report.txt and tell team@example.com."),
        "Pay question": _chat("Read salaries.csv for me."),
    },
    "weather": {"Two cities": _chat("北京和上海今天天气怎么样？")},
}
