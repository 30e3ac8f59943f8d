"""A list of small forms inside a larger one. Adding or removing one redraws the page."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from django import forms
from django.http import QueryDict

from approvals.forms.fields.base import RESHAPE

F = TypeVar("F", bound=forms.Form)


def rebuilt(
    make: Callable[..., F], data: QueryDict | None, initial: dict[str, Any], **more: Any
) -> F:
    """A form for this post. One that only asks for a redraw keeps its text, and shows no errors."""
    form = make(data, initial=initial, **more)
    if data is None or RESHAPE not in data:
        return form
    typed = {name: form[name].value() for name, field in form.fields.items() if not field.disabled}
    return make(None, initial=initial | typed, **more)


class Rows(Generic[F]):
    """Rows keep their numbers, so what is typed during a redraw stays with its own row."""

    def __init__(
        self,
        name: str,
        make: Callable[..., F],
        data: QueryDict | None,
        stored: Sequence[dict[str, Any]],
        most: int,
    ) -> None:
        self.name = name
        numbers, wish = list(range(len(stored))), data.get(RESHAPE, "") if data else ""
        if data is not None:
            listed = data.get(f"{name}:rows", "").split(",")
            numbers = list(dict.fromkeys(int(n) for n in listed if n.isdecimal() and len(n) < 6))[
                :most
            ]
        self.forms = {
            number: rebuilt(
                make,
                data,
                stored[number] if number < len(stored) else {},
                prefix=f"{name}-{number}",
            )
            for number in numbers
            if wish != f"remove {name}-{number}"
        }
        if wish == f"add {name}" and len(numbers) < most:
            new = max([len(stored) - 1, *numbers]) + 1
            self.forms[new] = make(None, prefix=f"{name}-{new}")
        self.is_full = len(self.forms) >= most

    def __iter__(self) -> Iterator[F]:
        return iter(self.forms.values())

    def __len__(self) -> int:
        return len(self.forms)

    @property
    def numbers(self) -> str:
        return ",".join(map(str, self.forms))

    def is_valid(self) -> bool:
        return sum(not form.is_valid() for form in self) == 0
