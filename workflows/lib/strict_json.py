"""Reads JSON that comes from outside, and holds it to what a checkpoint can store."""

import json
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from workflows.errors import Invalid, Malformed, Problem, TooLarge

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 64
# What MessagePack, the checkpoints' encoding, can hold.
INTEGERS = range(-(2**63), 2**64)
# Some languages print every float with this many digits, so only more than that is deliberate.
FLOAT_DIGITS = 17


def parse(text: str | bytes) -> Any:
    """Return the value, or raise `Malformed`, `Invalid` or `TooLarge`."""
    size = len(text if isinstance(text, bytes) else text.encode(errors="replace"))
    if size > MAX_BYTES:
        raise _too_large()
    value = _load(text, _float)
    _check(value, ())
    return value


class Written(float):
    """A number that remembers its digits, for a field that wants an exact decimal."""

    text: str


def read(text: str) -> Any:
    """A whole file. Check each part that is kept with `require_storable`, and make it `plain`."""
    return _load(text, _written)


def plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return _float(value.text) if isinstance(value, Written) else value


def _written(text: str) -> Written:
    number = Written(text)
    number.text = text
    return number


def _load(text: str | bytes, number: Callable[[str], float]) -> Any:
    try:
        return json.loads(text, parse_float=number, parse_int=_integer, object_pairs_hook=_object)
    except RecursionError:
        raise Invalid(_too_deep()) from None
    except ValueError as error:
        raise Malformed(_("This is not valid JSON: %(why)s.") % {"why": error}) from None


def require_storable(value: Any) -> None:
    """Raise unless `value` is plain JSON, within the limits."""
    _check(value, ())
    if size_of(value) > MAX_BYTES:
        raise _too_large()


def dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def size_of(value: Any) -> int:
    return len(dumps(value).encode())


def _check(value: Any, path: tuple[str | int, ...]) -> None:
    if isinstance(value, dict | list):
        if len(path) >= MAX_DEPTH:
            raise Invalid(_too_deep())
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(value, dict) and not (isinstance(key, str) and _is_unicode(key)):
                raise Invalid([Problem(path, _("A field's name must be valid Unicode text."))])
            _check(item, (*path, key))
    elif fault := _fault(value):
        raise Invalid([Problem(path, fault)])


def _fault(value: Any) -> str | None:
    if value is None or isinstance(value, bool):
        return None
    if isinstance(value, str):
        return None if _is_unicode(value) else _("This text is not valid Unicode.")
    if isinstance(value, int):
        return None if int(value) in INTEGERS else _too_long_a_number()
    if isinstance(value, float):
        return None if math.isfinite(value) else _("This must be a finite number.")
    return _("A value of type %(type)s is not JSON.") % {"type": type(value).__name__}


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _integer(text: str) -> int:
    if len(text) > len(str(INTEGERS.start)):
        raise Invalid(_too_long_a_number())
    return int(text)


def _float(text: str) -> float:
    # Rounding in silence would turn 10000.000000000000001 into an amount that needs no review.
    number = float(text)
    digits = text.lower().partition("e")[0].replace(".", "").strip("-0")
    underflow = number == 0 and bool(digits)
    long = math.isfinite(number) and number != 0 and len(digits) > FLOAT_DIGITS
    if underflow or (long and Decimal(repr(number)) != Decimal(text)):
        raise Invalid(
            _("The number %(number)s would be rounded. Send it as text, in quotes.")
            % {"number": text[:40]}
        )
    return number


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise Invalid(_("The field %(name)s is given twice.") % {"name": json.dumps(key[:80])})
        found[key] = value
    return found


def _too_deep() -> str:
    return _("This is nested more than %(levels)d levels deep.") % {"levels": MAX_DEPTH}


def _too_long_a_number() -> str:
    return _("This number is too large to store. Send it as text, in quotes.")


def _too_large() -> TooLarge:
    return TooLarge(_("This is larger than the limit of 1 MB."))
