"""The regions that list items. Each takes as many queries for a full page as for one row."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

from django.db.models import Count, F, Prefetch
from django.http import QueryDict

from approvals.display.pagination import Page, capped_count, page_of, shown_count
from approvals.inbox.events import INBOX
from approvals.inbox.filters import DECIDED, MINE, SNOOZED, VIEWS, Listing
from approvals.inbox.quorum import count_votes, tally
from approvals.inbox.shared_reads import alone, shared
from approvals.live.regions.runs import BRIEF_DECISIONS
from approvals.live.registry import Content, region
from approvals.models import Approval, Decision
from approvals.users.roles import load_roles, roles_of
from workflows.db import clock
from workflows.db.user_model import User

COUNTED_VIEWS = ("", "overdue")
Row = dict[str, Any]


class Read(NamedTuple):
    page: Page
    rows: list[Row]
    # The number in each view, and the number that each person has claimed.
    counts: dict[str, str]
    claims: dict[Any, int]
    involved: set[Any]


@region("queue", is_list=True)
def queue(user: User, query: str) -> Content:
    listing, roles = shared(("listing", query), lambda: Listing.read(query)), roles_of(user)
    # People with the same roles see the same list, except in the view of their own claims.
    key = ("queue", roles, listing, user.pk if listing.view == MINE else None)
    # Even outside a round, the page and its counts are to share one search.
    read = shared(key, lambda: alone(lambda: _read(user, listing)))
    # To all who have no claim or vote in it, it also looks the same.
    own = user.pk if user.pk in read.involved else None
    return shared((key, own), lambda: _content(user, listing, read, key))


def _content(user: User, listing: Listing, read: Read, key: Hashable) -> Content:
    roles, page = roles_of(user), read.page
    counts = read.counts | {MINE: shown_count(read.claims.get(user.pk, 0))}
    rows = [_as_seen_by(user, row) for row in read.rows]
    snoozes = roles.snoozer_id is not None or listing.view == SNOOZED
    views = {view: name for view, name in VIEWS.items() if view != SNOOZED or snoozes}
    context = {
        "listing": listing,
        "page": page,
        "rows": rows,
        "count": counts.get(listing.view),
        "tabs": [(listing.in_view(view), name, counts.get(view)) for view, name in views.items()],
        "decided": listing.in_view(DECIDED),
        "viewer": user,
        "current": None,
        "has_role": roles.is_admin or bool(roles.group_ids or roles.person_ids),
    }
    return Content(context, [INBOX], look=(key, counts[MINE], *(row["look"] for row in rows)))


@region("decided", is_list=True)
def decided(user: User, query: str) -> Content:
    given = Listing.read(query)
    listing = Listing.read(f"{given.query}&view={DECIDED}")
    return Content({"listing": listing, "page": _page(user, listing)}, [INBOX], rest_seconds=1)


def _read(user: User, listing: Listing) -> Read:
    page, counted = _page(user, listing), {*COUNTED_VIEWS, listing.view} - {DECIDED, MINE}
    counts = {view: capped_count(listing.in_view(view).items(user)) for view in counted}
    claimed = listing.in_view("").items(user).filter(claim_expires_at__gt=clock.now())
    claims = dict(claimed.order_by().values_list("claimed_by").annotate(Count("pk")))
    rows = [_with_content(row) for row in _rows(user, page.rows)]
    involved = {key for row in rows for key in (*row["voters"], row["item"].claimed_by_id)}
    return Read(page, rows, counts, claims, involved | claims.keys())


def _as_seen_by(user: User, row: Row) -> Row:
    """`look` tells apart the ways in which readers with the same roles see one row."""
    answered = user.pk in row["voters"]
    return row | {"answered": answered, "look": (answered, row["item"].claimed_by_id == user.pk)}


def _with_content(row: Row) -> Row:
    """A digest of all that the row's template can read, under which its HTML is kept."""
    item = row["item"]
    decisions = [] if item.is_pending else item.decisions.all()
    records = [{k: v for k, v in vars(each).items() if k[0] != "_"} for each in (item, *decisions)]
    facts = (records, str(item.holder), item.is_overdue, row["selectable"], row["agreed"])
    return row | {"content": hashlib.sha256(repr(facts).encode()).hexdigest()}


def _page(user: User, listing: Listing) -> Page:
    items = listing.items(user).defer("error").select_related("claimed_by")
    if listing.view == DECIDED:
        items = items.prefetch_related(Prefetch("decisions", BRIEF_DECISIONS))
    return page_of(items, QueryDict(listing.query))


def _rows(user: User, items: list[Approval]) -> list[Row]:
    pending = [item.pk for item in items if item.is_pending]
    theirs = set(
        Approval.objects.decidable_by(user).filter(pk__in=pending).values_list("pk", flat=True)
    )
    live = Decision.objects.filter(approval__in=pending, void=False, idle="")
    live = live.select_related("user", "acted_for").defer("value", "comment", "before")
    votes, requesters = defaultdict(list), {}
    for vote in live.annotate(requester_id=F("approval__run__requester")):
        votes[vote.approval_id].append(vote)
        requesters[vote.approval_id] = vote.requester_id
    load_roles(
        who for given in votes.values() for v in given for who in (v.user, v.acted_for) if who
    )
    return [
        {
            "item": item,
            "selectable": item.pk in theirs,
            **tally(count_votes(item.rules, votes[item.pk], requesters.get(item.pk))),
            "voters": {key for v in votes[item.pk] for key in (v.user_id, v.acted_for_id)},
        }
        for item in items
    ]
