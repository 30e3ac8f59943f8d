"""Puts Pydantic's errors into the words that forms use, in the reader's language."""

from typing import Any

from django.utils.translation import gettext as _
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from workflows.errors import Problem
from workflows.lib.json_schema.messages import message

# By the error's type: the keyword of JSON Schema that says the same, and the name of its limit.
LIMITS = {
    "greater_than": ("exclusiveMinimum", "gt"),
    "greater_than_equal": ("minimum", "ge"),
    "less_than": ("exclusiveMaximum", "lt"),
    "less_than_equal": ("maximum", "le"),
    "multiple_of": ("multipleOf", "multiple_of"),
    "string_too_short": ("minLength", "min_length"),
    "string_too_long": ("maxLength", "max_length"),
    "too_short": ("minItems", "min_length"),
    "too_long": ("maxItems", "max_length"),
    "string_pattern_mismatch": ("pattern", "pattern"),
}
# By the first word of the error's type, as in "int_parsing".
SHAPES = {
    **dict.fromkeys(("decimal", "float", "finite"), ("type", "number")),
    **dict.fromkeys(("list", "tuple", "set"), ("type", "array")),
    **dict.fromkeys(("dict", "model", "dataclass"), ("type", "object")),
    "int": ("type", "integer"),
    "bool": ("type", "boolean"),
    "string": ("type", "string"),
    "date": ("format", "date"),
    "datetime": ("format", "date-time"),
    "uuid": ("format", "uuid"),
    "url": ("format", "uri"),
}
OF_SHAPE = ("_type", "_parsing", "_from_float", "_number", "_inexact")


def problems_in(error: ValidationError, *above: str | int) -> list[Problem]:
    return [Problem((*above, *each["loc"]), in_words(each)) for each in error.errors()]


def in_words(error: ErrorDetails) -> str:
    """What a model's own validator says is kept."""
    kind, context = error["type"], error.get("ctx", {})
    if kind in LIMITS:
        keyword, name = LIMITS[kind]
        return message(keyword, context[name])
    if kind.endswith(OF_SHAPE) and (shape := SHAPES.get(kind.partition("_")[0])):
        return message(*shape)
    return _others(kind, context) or error["msg"].removeprefix("Value error, ").rstrip(".") + "."


def _others(kind: str, context: dict[str, Any]) -> str:
    match kind:
        case "missing" | "missing_argument":
            return message("required", None)
        case "extra_forbidden" | "unexpected_keyword_argument":
            return message("additionalProperties", None)
        case "literal_error" | "enum":
            values = context["expected"].replace("' or '", "', '")
            return _("Choose one of: %(values)s.") % {"values": values}
        case "decimal_max_places":
            return _("Use at most %(decimal_places)s decimal places.") % context
        case "decimal_max_digits" | "decimal_whole_digits":
            return _("This number has too many digits.")
    return ""
