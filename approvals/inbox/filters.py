"""Which items a list shows, and in what order. All of it is read from the URL's query."""

import contextlib
from collections.abc import Container
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Self
from urllib.parse import urlencode
from uuid import UUID

from django.db.models import Q, Value
from django.db.models.functions import Coalesce
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from approvals.inbox.shared_reads import shared
from approvals.models import Approval, Priority
from approvals.models.approvals import ApprovalQuerySet
from approvals.questions import KINDS
from approvals.search import texts
from approvals.search.queries import find_items
from approvals.users.roles import roles_of
from workflows.db.user_model import User
from workflows.lib.values import column_text
from workflows.models import BatchRow

DECIDED, MINE, SNOOZED = "decided", "mine", "snoozed"
VIEWS = {
    "": _("All"),
    MINE: _("Mine"),
    "unclaimed": _("Unclaimed"),
    "overdue": _("Overdue"),
    DECIDED: _("Decided"),
    SNOOZED: _("Snoozed"),
}
SORTS = {
    "": _("Priority, then oldest"),
    "newest": _("Newest first"),
    "due": _("Due soonest"),
    "amount": _("Largest amount"),
}
# Each ends in the id, so that items which tie keep their order from page to page.
ORDERS = {
    "": ("priority", "created_at", "id"),
    "newest": ("-created_at", "-id"),
    "due": ("deadline", "priority", "created_at", "id"),
    "amount": ("-size", "created_at", "id"),
}
PRIORITIES = {priority.name.lower(): priority for priority in Priority}
MOST_TYPED = 100
NEVER = datetime(9000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Listing:
    view: str = ""
    q: str = ""
    workflow: str = ""
    priority: str = ""
    kind: str = ""
    # The id of an import.
    batch: str = ""
    # These two apply to decided items only.
    outcome: str = ""
    by: str = ""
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
            "outcome": texts.OUTCOMES,
            "sort": SORTS,
        }
        page, batch = given.get("page", ""), ""
        with contextlib.suppress(ValueError):
            batch = str(UUID(given.get("batch", "")))
        return cls(
            q=column_text(given.get("q", "")).strip()[:MOST_TYPED],
            workflow=column_text(given.get("workflow", ""), 200),
            batch=batch,
            by=column_text(given.get("by", "").strip(), 150),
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
        return bool(self.q or self.has_choices)

    @property
    def has_choices(self) -> bool:
        chosen = (self.workflow, self.priority, self.kind, self.batch, self.outcome, self.by)
        return any(chosen)

    def in_view(self, view: str) -> Self:
        listing = replace(self, view=view, page="")
        return listing if view == DECIDED else replace(listing, outcome="", by="")

    def items(self, user: User) -> ApprovalQuerySet:
        items = Approval.objects.listed_for(user).defer("search").filter(self._searched(user))
        if self.batch:
            imported = BatchRow.objects.filter(batch=UUID(self.batch))
            items = items.filter(run__in=imported.values("run"))
        wanted = {"workflow": self.workflow, "kind": self.kind}
        items = items.filter(**{name: value for name, value in wanted.items() if value})
        if self.priority:
            items = items.filter(priority=PRIORITIES[self.priority])
        if self.view == DECIDED:
            # Priority and due time only order what is still to do.
            items = items.archive()
            return items.order_by(*ORDERS["amount"]) if self.sort == "amount" else items
        items = items.snoozed_by(user, snoozed=self.view == SNOOZED)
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
        items = self.items(user).decidable_by(user).not_answered_by(user).exclude(pk=done.pk)
        items = items.unclaimed() | items.claimed_by(user)
        return items.filter(self._below(done)).first() or items.first()

    def _searched(self, user: User) -> Q:
        """The search, with the filters that its index answers."""
        waits, tags = self.view != DECIDED, []
        if self.outcome and not waits:
            tags.append(texts.outcome_tag(self.outcome))
        if self.by and not waits:
            tags.append(texts.decider_tag(self.by))
        if not (self.q or tags):
            return Q()
        return shared(
            ("search", roles_of(user), self.q, waits, *tags),
            lambda: find_items(user, self.q, tags, is_waiting=waits, oldest_first=waits),
        ).on()

    def _below(self, item: Approval) -> Q:
        below, level = Q(pk__in=[]), Q()
        for key in ORDERS[self.sort]:
            name = key.lstrip("-")
            value = (item.due_at or NEVER) if name == "deadline" else getattr(item, name)
            below |= level & Q(**{f"{name}__{'gt' if name == key else 'lt'}": value})
            level &= Q(**{name: value})
        return below
