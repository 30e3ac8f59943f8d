"""Makes a small copy of a large JSON value, marked wherever something is left out.

The work depends on the size of the copy, and not on that of the value.
"""

import html
from collections.abc import Iterable
from typing import Any

from django.utils.formats import number_format
from django.utils.translation import gettext as _

# About what the markup around one entry or field takes, in bytes.
PART = 20
LONGEST_NAME = 300
# With less room than this, an entry is left out. A few letters of it would tell nothing.
LEAST_SHOWN = 100
# A list ends where its entries would have to be cut to less than this.
LEAST_OF_AN_ITEM = 2000


class Start(str):
    """The start of a longer text."""


class Gap(str):
    """Stands in a list or an object for the entries that are left out."""

    entries: int

    @classmethod
    def of(cls, entries: int) -> "Gap":
        count = number_format(entries, force_grouping=True)
        gap = cls(_("[%(count)s more not shown]") % {"count": count})
        gap.entries = entries
        return gap


def whole_length(value: dict[str, Any] | list[Any]) -> int:
    """How many entries it had before it was shortened."""
    entries = value.values() if isinstance(value, dict) else value
    return sum(each.entries if isinstance(each, Gap) else 1 for each in entries)


def size_of(value: Any, most: int) -> int:
    """About how many bytes it takes on a page. Counting stops once it is past `most`."""
    if isinstance(value, str):
        return PART + len(html.escape(value[: max(most, 0)]).encode(errors="replace"))
    size = PART
    if isinstance(value, dict | list):
        for name, entry in _entries(value):
            size += len(name)
            size += size_of(entry, most - size)
            if size > most:
                break
    return size


def shorten(value: Any, most: int) -> Any:
    """A copy of about `most` bytes, or the value itself if it is no larger."""
    if not isinstance(value, str | dict | list) or (size := size_of(value, most)) <= most:
        return value
    if isinstance(value, str):
        # `size` is that of the first `most` characters, each of which may take several bytes.
        return Start(value[: max(min(len(value), most) * (most - PART) // size, 0)] + "…")
    kept: list[tuple[str, Any]] = []
    left = most - PART
    for name, entry in _entries(value):
        if left < LEAST_SHOWN:
            break
        # Half stays for what follows, so that a long text does not hide the amount after it.
        share = left if len(kept) == len(value) - 1 else max(left // 2, LEAST_SHOWN)
        is_later_item = kept and isinstance(value, list)
        if is_later_item and share < LEAST_OF_AN_ITEM and size_of(entry, share) > share:
            break
        name = name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}… ({len(kept) + 1})"
        kept.append((name, short := shorten(entry, share)))
        left -= len(name) + size_of(short, left)
    if len(kept) < len(value):
        kept.append(("…", Gap.of(len(value) - len(kept))))
    return dict(kept) if isinstance(value, dict) else [entry for _name, entry in kept]


def _entries(value: dict[Any, Any] | list[Any]) -> Iterable[tuple[str, Any]]:
    if isinstance(value, dict):
        return ((str(name), entry) for name, entry in value.items())
    return (("", entry) for entry in value)
