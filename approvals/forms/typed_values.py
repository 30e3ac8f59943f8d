"""Turns a value into text with a stated type, and back. The type is never guessed."""

from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.questions.helpers import as_number
from workflows.errors import Invalid
from workflows.lib import strict_json
from workflows.lib.numbers import LARGEST_EXPONENT, read_number

TYPES = [
    ("number", gettext_lazy("Number")),
    ("text", gettext_lazy("Text")),
    ("boolean", gettext_lazy("True or false")),
    ("json", gettext_lazy("JSON")),
]


def read_value(kind: str, text: str, *, many: bool = False, bound: bool = False) -> Any:
    """Raises `Refused`. `many` reads one value a line, and `bound` is for `>` and its like."""
    if kind == "json":
        return strict_json.parse(text)
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if many:
        return [read_value(kind, line) for line in lines]
    if len(lines) > 1:
        raise Invalid(_("Give one value, on one line."))
    if kind == "text":
        return text
    if kind == "boolean":
        if text.lower() not in ("true", "false"):
            raise Invalid(_("Write true or false."))
        return text.lower() == "true"
    number = read_number(text)
    if number == int(number) and int(number) in strict_json.INTEGERS:
        return int(number)
    if Decimal(repr(float(number))) == number:
        return float(number)
    if bound:  # A bound is compared as a number, even when it is kept as text.
        return format(number, "f")
    raise Invalid(_("This number has too many digits to be kept exactly."))


def write_value(value: Any, *, many: bool = False, bound: bool = False) -> tuple[str, str]:
    """The type and the text that `read_value` turns into this value."""
    if many:
        written = [write_value(each) for each in value]
        kinds = {kind for kind, _text in written}
        if len(kinds) == 1 and "json" not in kinds:
            return kinds.pop(), "\n".join(text for _kind, text in written)
    elif isinstance(value, bool):
        return "boolean", strict_json.dumps(value)
    elif (bound or not isinstance(value, str)) and (number := as_number(value)) is not None:
        if bound or abs(number.adjusted()) < LARGEST_EXPONENT // 2:
            return "number", write_number(number)
    elif isinstance(value, str) and value and value.isprintable() and value == value.strip():
        return "text", value
    return "json", strict_json.dumps(value)


def write_number(number: Decimal) -> str:
    text = format(number, "f")
    # 10.125 could be read as ten thousand, and 10.1250 cannot.
    return text + "0" if len(text.partition(".")[2]) == 3 else text
