"""Which items a list shows, and in what order. All of it lives in the address."""

import re
from collections.abc import Container
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Self
from urllib.parse import urlencode

from django.contrib.auth.models import User
from django.db.models import Q, Value
from django.db.models.functions import Coalesce
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from approvals.models import Approval, Priority
from approvals.models.approvals import ApprovalQuerySet
from approvals.questions import KINDS
from workflows.values import column_text

DECIDED, MINE = "decided", "mine"
VIEWS = {
    "": _("All"),
    MINE: _("Mine"),
    "unclaimed": _("Unclaimed"),
    "overdue": _("Overdue"),
    DECIDED: _("Decided"),
}
SORTS = {
    "": _("Priority, then oldest"),
    "newest": _("Newest first"),
    "due": _("Due soonest"),
    "amount": _("Largest amount"),
}
# Each ends in the id, so that every item has one place.
ORDERS = {
    "": ("priority", "created_at", "id"),
    "newest": ("-created_at", "-id"),
    "due": ("deadline", "priority", "created_at", "id"),
    "amount": ("-size", "created_at", "id"),
}
PRIORITIES = {priority.name.lower(): priority for priority in Priority}
MOST_TYPED = 100
NEVER = datetime(9000, 1, 1, tzinfo=UTC)
# A word with a currency sign or grouped digits, such as CN¥50,000.00 or 74,215.
SHOWN_NUMBER = re.compile(
    r"(?<!\S)(?:[A-Z]{0,3}[$£¥￥\u20a0-\u20bf]|(?=\d{1,3},\d{3}))(\d[\d,]*)(\.\d+)?(?!\S)",
    re.IGNORECASE,
)


def _as_stored(number: re.Match[str]) -> str:
    """Pages add a sign, commas and closing zeros, which the item's own value may lack."""
    return number[1].replace(",", "") + (number[2] or "").rstrip("0").rstrip(".")


@dataclass(frozen=True)
class Listing:
    view: str = ""
    q: str = ""
    workflow: str = ""
    priority: str = ""
    kind: str = ""
    sort: str = ""
    page: str = ""

    @classmethod
    def read(cls, query: str) -> Self:
        """A choice that we do not offer counts as not made, and the controls then show that."""
        given = QueryDict(query)
        offered: dict[str, Container[str]] = {
            "view": VIEWS,
            "priority": PRIORITIES,
            "kind": KINDS,
            "sort": SORTS,
        }
        page = given.get("page", "")
        return cls(
            q=column_text(given.get("q", "")).strip()[:MOST_TYPED],
            workflow=column_text(given.get("workflow", ""), 200),
            page=page if page.isdecimal() and len(page) < 8 else "",
            **{
                name: choice
                for name, choices in offered.items()
                if (choice := given.get(name, "")) in choices
            },
        )

    @property
    def query(self) -> str:
        return urlencode({name: value for name, value in asdict(self).items() if value})

    @property
    def suffix(self) -> str:
        return f"?{self.query}" if self.query else ""

    @property
    def is_filtered(self) -> bool:
        return bool(self.q or self.workflow or self.priority or self.kind)

    def in_view(self, view: str) -> Self:
        return replace(self, view=view, page="")

    def items(self, user: User) -> ApprovalQuerySet:
        visible = Approval.objects.visible_to(user).defer("search")
        items = visible.matching(self.q)
        if (plain := SHOWN_NUMBER.sub(_as_stored, self.q)) != self.q:
            items |= visible.matching(plain)
        wanted = {"workflow": self.workflow, "kind": self.kind}
        items = items.filter(**{name: value for name, value in wanted.items() if value})
        if self.priority:
            items = items.filter(priority=PRIORITIES[self.priority])
        if self.view == DECIDED:
            # Priority and due time only order what is still to do.
            items = items.archive()
            return items.order_by(*ORDERS["amount"]) if self.sort == "amount" else items
        if self.view == MINE:
            items = items.claimed_by(user)
        elif self.view == "unclaimed":
            items = items.unclaimed()
        elif self.view == "overdue":
            items = items.overdue()
        items = items.pending().alias(deadline=Coalesce("due_at", Value(NEVER)))
        return items.order_by(*ORDERS[self.sort])

    def next_after(self, user: User, done: Approval) -> Approval | None:
        """The next item down the list that this person can answer, or else the first."""
        if self.view == DECIDED:
            return None
        items = self.items(user).routed_to(user).not_answered_by(user).exclude(pk=done.pk)
        items = items.unclaimed() | items.claimed_by(user)
        return items.filter(self._below(done)).first() or items.first()

    def _below(self, item: Approval) -> Q:
        below, level = Q(pk__in=[]), Q()
        for key in ORDERS[self.sort]:
            name = key.lstrip("-")
            value = (item.due_at or NEVER) if name == "deadline" else getattr(item, name)
            below |= level & Q(**{f"{name}__{'gt' if name == key else 'lt'}": value})
            level &= Q(**{name: value})
        return below
