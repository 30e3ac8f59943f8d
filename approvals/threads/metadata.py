"""Metadata that clients attach to things, and search by."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from workflows.errors import Invalid, Problem
from workflows.lib import strict_json
from workflows.lib.values import digest

MOST_VALUES = 500


def tags_of(metadata: dict[str, Any]) -> set[str]:
    """One for each value inside. Metadata matches a search that has only tags which it has too."""
    return {digest(each)[:32] for each in _leaves(metadata, ())}


def matches(metadata: dict[str, Any], wanted: dict[str, Any]) -> bool:
    return tags_of(wanted) <= tags_of(metadata)


def checked(metadata: dict[str, Any]) -> dict[str, Any]:
    strict_json.require_storable(metadata)
    if len(tags_of(metadata)) > MOST_VALUES:
        message = _("This may hold at most %(most)d values.") % {"most": MOST_VALUES}
        raise Invalid([Problem(("metadata",), message)])
    return metadata


def _leaves(value: Any, path: tuple[str | None, ...]) -> Iterator[Any]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _leaves(each, (*path, key))
    elif isinstance(value, list):
        for each in value:
            yield from _leaves(each, (*path, None))
    else:
        yield [path, value]
