"""Validates values against JSON Schema."""

import json
import math
from collections.abc import Iterator
from contextvars import ContextVar
from decimal import Decimal
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import regex
from django.utils.translation import gettext as _
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from workflows.errors import Problem
from workflows.lib.json_schema import field_names, patterns
from workflows.lib.json_schema.keywords import KEYWORDS
from workflows.lib.json_schema.messages import message
from workflows.lib.json_schema.shapes import Schema

# The references now being followed, each with the value that it is being followed for.
_following: ContextVar[tuple[tuple[int, int], ...]] = ContextVar("following", default=())


def problems(value: Any, schema: Schema) -> list[Problem]:
    """Every fault in a plain JSON `value`. Nothing is fetched, whatever the schema refers to."""
    try:
        if found := list(_not_finite(value, ())):
            return found
        errors = _validator(json.dumps(schema)).iter_errors(_exact(value))
        return list(dict.fromkeys(map(_problem, errors)))
    except Unresolvable:
        why = _("This cannot be checked: its schema refers to a part that it does not hold.")
    except RecursionError:
        why = _("This cannot be checked: it or its schema is nested too deeply.")
    except TimeoutError:
        why = _("This cannot be checked: its schema's pattern takes too long.")
    except Exception:  # A schema can be broken in any way, and what is unchecked must not pass.
        why = _("This cannot be checked: its schema is not valid.")
    return [Problem((), why)]


def fault_in(schema: Schema) -> str:
    """Why no value could be checked against this schema. Empty if there is no such fault."""
    try:
        _validator(json.dumps(schema))
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
        for reference in _under("$ref", str, schema):
            resolver.lookup(reference)
        of_names = _under("patternProperties", dict, schema)
        for pattern in chain(_under("pattern", str, schema), *of_names):
            patterns.compiled(pattern)
        _validator(json.dumps(schema)).is_valid(None)
    except regex.error as error:
        return str(error.msg)[:200]  # Its position would be one in the translated pattern.
    except SchemaError as error:
        return error.message[:200]
    except Unresolvable as error:
        return _("It refers to “%(part)s”, which it does not hold.") % {"part": error.ref[:200]}
    return ""


def _under(keyword: str, kind: type, part: Any) -> Iterator[Any]:
    if isinstance(part, dict) and isinstance(part.get(keyword), kind):
        yield part[keyword]
    for each in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        yield from _under(keyword, kind, each)


def _problem(error: Any) -> Problem:
    return Problem(tuple(error.absolute_path), message(error.validator, error.validator_value))


@lru_cache(maxsize=128)
def _validator(text: str) -> Any:
    schema = json.loads(text)
    draft: Any = validators.validator_for(schema, default=Draft202012Validator)
    draft.check_schema(schema, format_checker=None)
    schema = json.loads(text, parse_float=Decimal, object_hook=_without_draft)
    return _extended(draft)(schema, registry=Registry())


def _without_draft(schema: Schema) -> Schema:
    # On meeting this keyword, jsonschema goes back to its own rules and drops ours.
    if isinstance(schema.get("$schema"), str):
        del schema["$schema"]
    return schema


@cache
def _extended(draft: Any) -> Any:
    def ref(validator: Any, target: str, value: Any, schema: Schema) -> list[ValidationError]:
        step = (id(schema), id(value))
        if step in _following.get():
            raise SchemaError("The references form a circle.")
        token = _following.set((*_following.get(), step))
        try:
            return list(draft.VALIDATORS["$ref"](validator, target, value, schema))
        finally:
            _following.reset(token)

    keywords = {**KEYWORDS, "$ref": ref}
    if "unevaluatedProperties" in draft.VALIDATORS:
        keywords["unevaluatedProperties"] = field_names.unevaluated
    types = draft.TYPE_CHECKER.redefine("integer", _is_integer)
    return validators.extend(draft, keywords, type_checker=types)  # type: ignore[no-untyped-call]


def _is_integer(checker: Any, value: Any) -> bool:
    return checker.is_type(value, "number") and bool(value == int(value))


def _exact(value: Any) -> Any:
    """A copy whose floats are the decimals that they were written as."""
    if isinstance(value, dict):
        return {key: _exact(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_exact(item) for item in value]
    return Decimal(repr(value)) if isinstance(value, float) else value


def _not_finite(value: Any, path: tuple[str | int, ...]) -> Iterator[Problem]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _not_finite(item, (*path, key))
    elif isinstance(value, float | Decimal) and not math.isfinite(value):
        yield Problem(path, _("This must be a finite number."))
