"""Every setting that this app reads, with its default. Django's settings may import this module."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.conf import settings

T = TypeVar("T")

# The apps' own languages, whatever the project's are. Their text is written in the first.
ENGLISH, *TRANSLATIONS = LANGUAGES = ("en", "zh-hans")


@dataclass(frozen=True)
class Setting(Generic[T]):
    name: str
    default: T
    # Completes the sentence "It must be ...".
    must_be: str
    accepts: Callable[[Any], bool]

    @property
    def value(self) -> T:
        value: T = getattr(settings, self.name, self.default)
        return value


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def is_store(value: Any) -> bool:
    """Whether it will do as `store` in langgraph.json."""
    parts = [value.get(name) or {} for name in ("index", "ttl")] if isinstance(value, dict) else []
    if not parts or not all(isinstance(each, dict) for each in parts):
        return False
    index, minutes = parts[0], parts[1].get("default_ttl")
    return (not index or "embed" in index) and (minutes is None or is_number(minutes))


def split_keys(text: str) -> list[str]:
    return [each.strip() for each in text.split(",") if each.strip()]


def seconds(name: str, default: float) -> Setting[float]:
    return Setting(name, default, "a number above zero", lambda v: is_number(v) and v > 0)


def count(name: str, default: int) -> Setting[int]:
    return Setting(name, default, "a whole number above zero", lambda v: type(v) is int and v > 0)


GRAPHS = Setting[Mapping[str, Any]](
    "HITL_GRAPHS",
    {},
    'a dict such as {"refund": "shop.graphs:refund"}',
    lambda value: isinstance(value, Mapping) and all(isinstance(name, str) for name in value),
)
# The user's langgraph.json, as `hitl` has read it. A project that embeds the apps has none.
PROJECT = Setting[Any](
    "HITL_PROJECT", None, "left unset", lambda value: value is None or hasattr(value, "graphs")
)
STORE = Setting[Mapping[str, Any]](
    "HITL_STORE",
    {},
    'a dict such as {"index": {"embed": "shop.search:embed"}, "ttl": {"default_ttl": 60}}',
    is_store,
)
CONCURRENCY: Setting[int] = count("HITL_CONCURRENCY", 10)
LEASE_SECONDS: Setting[float] = seconds("HITL_LEASE_SECONDS", 30)
TIME_LIMIT_SECONDS: Setting[float] = seconds("HITL_TIME_LIMIT_SECONDS", 900)
DRAIN_SECONDS: Setting[float] = seconds("HITL_DRAIN_SECONDS", 20)
ENCRYPTION_KEY = Setting(
    "HITL_ENCRYPTION_KEY",
    "",
    "one or more keys of at least 32 characters, with commas between them",
    lambda value: isinstance(value, str) and all(len(each) >= 32 for each in split_keys(value)),
)
