"""Reads and saves the order rules. `approvals.config` says who may, and if a change must wait."""

import contextlib
from collections.abc import Iterator
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from approvals import audit
from approvals.models import OrderRules
from approvals.order_rules import plain_key, review_limit
from approvals.orders.spec import Document
from approvals.users.accounts import name_of
from approvals.users.roles import Visitor, roles_of
from workflows.db.user_model import User
from workflows.errors import Forbidden, NotFound
from workflows.lib.values import digest, same

HIGHEST_VERSION = 2**31 - 1


def readable_version(user: Visitor, version: int | None = None) -> OrderRules:
    """By default the one in force."""
    if not roles_of(user).reads_rules:
        raise Forbidden(_("Order rules are for policy managers, admins and auditors."))
    if version is None:
        return OrderRules.in_force()
    if version == 0:
        return OrderRules(version=0)
    if found := OrderRules.objects.filter(pk=min(version, HIGHEST_VERSION)).first():
        return found
    raise NotFound(_("The order rules have no such version."))


def describe(stored: OrderRules) -> dict[str, Any]:
    blank: Document = {"limit": None, "currency": None, "rates": {}, "sample_percent": 0}
    in_force = stored.document.get("limit", f"{review_limit():f}")
    return {
        "version": stored.version,
        **blank | {"lists": {}, "rules": []} | stored.document,
        **({} if stored.version else {"limit": in_force}),
        "limit_in_force": in_force,
        "saved_by": stored.saved_by or None,
        "saved_at": stored.saved_at if stored.version else None,
    }


@contextlib.contextmanager
def locked() -> Iterator[OrderRules]:
    """The version in force, which nobody else can replace meanwhile."""
    with transaction.atomic():
        audit.lock()
        yield OrderRules.in_force()


def save(document: Document, actor: User | None) -> None:
    """`document` is what `spec.as_stored` gave. The same again makes no new version."""
    with locked() as before:
        if same(before.document, document):
            return
        by = name_of(actor) if actor else ""
        OrderRules.objects.create(version=before.version + 1, document=document, saved_by=by)
        # A long list would otherwise be written out again for each customer that joins it.
        data = without_lists(document) | {"list_changes": list_changes(before.document, document)}
        data |= {"version": before.version + 1, "digest": digest(document)}
        audit.record("order_rules.saved", actor, data=data)


def without_lists(document: Document) -> Document:
    return {name: value for name, value in document.items() if name != "lists"}


def list_changes(before: Document, after: Document) -> dict[str, dict[str, list[Any]]]:
    """The entries `added` and `removed`, for each list that differs."""
    old, new = before.get("lists", {}), after.get("lists", {})
    changes = {
        name: {
            "added": _lacking(old.get(name, []), new.get(name, [])),
            "removed": _lacking(new.get(name, []), old.get(name, [])),
        }
        for name in old | new
    }
    return {name: each for name, each in changes.items() if any(each.values())}


def with_list_changes(edited: Document, opened: Document, now: Document) -> Document:
    """Keep what others have done to the lists since an editor was opened, as by blocking."""
    lists = dict(edited.get("lists", {}))
    for name, change in list_changes(opened, now).items():
        if name in lists:
            kept = _lacking(change["removed"], lists[name])
            lists[name] = kept + _lacking(kept, change["added"])
    return edited | {"lists": lists} if lists else edited


def _lacking(entries: list[Any], wanted: list[Any]) -> list[Any]:
    """Those of `wanted` that are not among `entries`."""
    keys = set(map(plain_key, entries))
    return [each for each in wanted if plain_key(each) not in keys]
