"""Recognises one person in stored data."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from approvals.models.search import fold
from approvals.order_rules import plain_key
from workflows.errors import Invalid


@dataclass(frozen=True)
class Person:
    """Whoever has this value in this field. Case and spacing count as little as in order rules."""

    # Its name, at any depth. With dots, the names of the objects around it come first.
    field: str
    value: str

    def __post_init__(self) -> None:
        if not (self.field.strip() and self._key):
            raise Invalid(_("Give both a field and its value."))

    def is_in(self, data: Any, path: str = "") -> bool:
        if isinstance(data, dict):
            return any(self.is_in(each, f"{path}.{name}") for name, each in data.items())
        if isinstance(data, list):
            return any(self.is_in(each, path) for each in data)
        return self.has_field(path) and self.has_value(data)

    def has_field(self, path: str) -> bool:
        return f".{path}".casefold().endswith(f".{self.field.strip()}".casefold())

    def has_value(self, value: Any) -> bool:
        return plain_key(value) == self._key

    def is_named_in(self, data: Any) -> bool:
        """Whether any of its values has this one, also among other words."""
        if isinstance(data, dict):
            data = list(data.values())
        if isinstance(data, list | tuple):
            return any(map(self.is_named_in, data))
        return self.has_value(data) or (
            isinstance(data, str) and bool(self._word.search(fold(data)))
        )

    def is_spelt_in(self, data: Any) -> bool:
        """The same, but never for a number: customer 17 is not product 17."""
        return not self._key.isdecimal() and self.is_named_in(data)

    def is_anywhere_in(self, data: Any) -> bool:
        return self.is_in(data) or self.is_spelt_in(data)

    @cached_property
    def _key(self) -> str:
        return plain_key(self.value)

    @cached_property
    def _word(self) -> re.Pattern[str]:
        words = r"\s+".join(map(re.escape, fold(self.value).split()))
        return re.compile(rf"(?<![a-z0-9]){words}(?![a-z0-9])")
