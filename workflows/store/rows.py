"""Reads and writes the store's rows. Each function is one short job for a database thread."""

import zlib
from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet

from workflows import periodic
from workflows.db import clock
from workflows.lib.values import column_text, digest
from workflows.models import StoreItem

Namespace = tuple[str, ...]

PAGE = 500
DEEPEST_PLACE = 24
REPLACED = ["data", "vectors", "dimensions", "ttl_minutes", "expires_at", "updated_at"]


def draft(namespace: Namespace, key: str, ttl_minutes: float | None) -> StoreItem:
    return StoreItem(
        digest=digest([namespace, key]),
        place=_place(namespace),
        namespace=list(namespace),
        key=key,
        name=column_text(" › ".join(map(str, [*namespace, key]))),
        ttl_minutes=ttl_minutes,
        expires_at=None if ttl_minutes is None else clock.now() + timedelta(minutes=ttl_minutes),
    )


def get(namespace: Namespace, key: str) -> StoreItem | None:
    return _living().filter(digest=digest([namespace, key])).defer("vectors").first()


def page(prefix: Namespace, after: int, most: int, with_vectors: bool) -> list[StoreItem]:
    """Oldest first. Other namespaces' items can be among them, as hashes may clash."""
    found = _under(prefix).filter(pk__gt=after).order_by("pk")
    return list((found if with_vectors else found.defer("vectors"))[:most])


def namespaces(prefix: Namespace) -> list[Namespace]:
    return [tuple(each) for each in _under(prefix).values_list("namespace", flat=True).distinct()]


@transaction.atomic
def write(saved: Sequence[StoreItem], deleted: Sequence[StoreItem]) -> None:
    # An item that has expired, but is not swept yet, must not lend the new one its age.
    again = StoreItem.objects.filter(digest__in=[each.digest for each in saved])
    again.filter(expires_at__lte=clock.now()).delete()
    StoreItem.objects.filter(digest__in=[each.digest for each in deleted]).delete()
    StoreItem.objects.bulk_create(
        saved, update_conflicts=True, unique_fields=["digest"], update_fields=REPLACED
    )


def keep_longer(items: Sequence[StoreItem]) -> None:
    """Start their time to live afresh."""
    for minutes in {each.ttl_minutes for each in items if each.ttl_minutes is not None}:
        chosen = _living().filter(pk__in=[each.pk for each in items], ttl_minutes=minutes)
        chosen.update(expires_at=clock.now() + timedelta(minutes=minutes))


@periodic.every(seconds=60)
def delete_expired() -> None:
    expired = StoreItem.objects.filter(expires_at__lte=clock.now())
    while keys := list(expired.values_list("pk", flat=True)[:PAGE]):
        expired.filter(pk__in=keys).delete()


def _living() -> QuerySet[StoreItem]:
    return StoreItem.objects.exclude(expires_at__lte=clock.now())


def _under(prefix: Namespace) -> QuerySet[StoreItem]:
    # "g" comes after every hex digit, in any collation.
    return _living().filter(place__gte=_place(prefix), place__lt=_place(prefix) + "g")


def _place(namespace: Namespace) -> str:
    return "".join(f"{zlib.crc32(ascii(each).encode()):08x}" for each in namespace[:DEEPEST_PLACE])
