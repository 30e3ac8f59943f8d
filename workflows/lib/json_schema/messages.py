"""Words for each way of failing a schema. They quote the schema, and never the value."""

import json
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from workflows.lib.json_schema.formats import advice

MOST_CHOICES = 12


def message(keyword: str | None, limit: Any) -> str:
    """What to tell someone whose value failed `keyword`, which the schema set to `limit`."""
    match keyword:
        case "type":
            return _types([limit] if isinstance(limit, str) else limit)
        case "enum" | "const":
            return _choices([limit] if keyword == "const" else limit)
        case "format":
            return advice(limit)
        case "minLength" | "maxLength" | "minItems" | "maxItems":
            return _count(keyword, int(limit))
    return {
        None: _("This field is not allowed."),
        "additionalProperties": _("This field is not allowed."),
        "unevaluatedProperties": _("This has a field that is not allowed."),
        "required": _("This field is required."),
        "dependentRequired": _("A field is missing that another one calls for."),
        "minimum": _("This must be at least %(limit)s."),
        "maximum": _("This must be at most %(limit)s."),
        "exclusiveMinimum": _("This must be more than %(limit)s."),
        "exclusiveMaximum": _("This must be less than %(limit)s."),
        "multipleOf": _("This must be a multiple of %(limit)s."),
        "pattern": _("This must match the pattern %(limit)s"),
        "minProperties": _("This has too few fields. The least is %(limit)s."),
        "maxProperties": _("This has too many fields. The most is %(limit)s."),
        "uniqueItems": _("No item may appear twice."),
        "items": _("This has too many items."),
        "contains": _("This lacks an item that it must have."),
        "oneOf": _("This fits more than one of the allowed forms, and must fit only one."),
    }.get(keyword, _("This value is not allowed.")) % {"limit": spell(limit)}


def spell(value: Any) -> str:
    if isinstance(value, float | Decimal):
        return format(Decimal(str(value)), "f").removesuffix(".0")
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=float)
    return text if len(text) <= 120 else text[:119] + "…"


def _types(names: Iterable[str]) -> str:
    words = {
        "string": _("text"),
        "number": _("a number"),
        "integer": _("a whole number"),
        "boolean": _("true or false"),
        "object": _("an object with named fields"),
        "array": _("a list"),
        "null": _("null"),
    }
    kinds = _(" or ").join(words[name] for name in dict.fromkeys(names))
    return _("This must be %(kinds)s.") % {"kinds": kinds}


def _choices(values: list[Any]) -> str:
    shown = [f"“{spell(item)}”" if isinstance(item, str) else spell(item) for item in values]
    if len(shown) == 1:
        return _("This must be %(value)s.") % {"value": shown[0]}
    more = ["…"] if len(shown) > MOST_CHOICES else []
    return _("Choose one of: %(values)s.") % {"values": ", ".join(shown[:MOST_CHOICES] + more)}


def _count(keyword: str, n: int) -> str:
    if keyword == "minLength" and n == 1:
        return _("This must not be empty.")
    return {
        "minLength": ngettext("Use at least %(n)d character.", "Use at least %(n)d characters.", n),
        "maxLength": ngettext("Use at most %(n)d character.", "Use at most %(n)d characters.", n),
        "minItems": ngettext("Give at least %(n)d item.", "Give at least %(n)d items.", n),
        "maxItems": ngettext("Give at most %(n)d item.", "Give at most %(n)d items.", n),
    }[keyword] % {"n": n}
