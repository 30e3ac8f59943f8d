"""Our own checks of some keywords: exact for decimals, and reported at the faulty field."""

from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any

from jsonschema import ValidationError

from workflows.lib.json_schema import field_names
from workflows.lib.json_schema.formats import has_format
from workflows.lib.json_schema.patterns import matches
from workflows.lib.json_schema.shapes import Schema, number_branch

Errors = Iterator[ValidationError]

LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")


def _error(keyword: str, limit: Any, *path: str | int) -> ValidationError:
    return ValidationError("", validator=keyword, validator_value=limit, path=path)


def _required(validator: Any, names: list[str], value: Any, schema: Schema) -> Errors:
    if isinstance(value, dict):
        yield from (_error("required", None, name) for name in names if name not in value)


def _multiple_of(validator: Any, step: Any, value: Any, schema: Schema) -> Errors:
    # Decimal's own remainder gives up beyond 28 digits.
    if validator.is_type(value, "number") and Fraction(value) % Fraction(step):
        yield _error("multipleOf", step)


def _pattern(validator: Any, pattern: str, value: Any, schema: Schema) -> Errors:
    if isinstance(value, str) and not matches(pattern, value):
        yield _error("pattern", pattern)


def _format(validator: Any, name: str, value: Any, schema: Schema) -> Errors:
    if not isinstance(value, str):
        return
    if not has_format(value, name):
        yield _error("format", name)
    elif name == "decimal":
        limits = {key: schema[key] for key in LIMITS if key in schema}
        yield from validator.descend(Decimal(value), limits)


def _any_of(validator: Any, options: list[Any], value: Any, schema: Schema) -> Errors:
    number = number_branch(schema)
    if number and (errors := list(_format(validator, "decimal", value, schema | number))):
        yield from errors
        return
    failures = []
    for option in options:
        if not (errors := list(validator.descend(value, option))):
            return
        failures.append(errors)
    yield from _meant(failures)


def _one_of(validator: Any, options: list[Any], value: Any, schema: Schema) -> Errors:
    match schema:
        case {"discriminator": {"propertyName": str(tag)}} if isinstance(value, dict):
            if tag not in value:
                yield _error("required", None, tag)
                return
    results = [list(validator.descend(value, option)) for option in options]
    if all(results):
        yield from _meant(results)
    elif results.count([]) > 1:
        yield _error("oneOf", None)


def _meant(failures: list[list[ValidationError]]) -> list[ValidationError]:
    """Given each branch's errors, those of the branch that the value was meant for."""
    typed = [errors for errors in failures if not _allowed(errors, "type")]
    if not typed:
        return [_error("type", [name for errors in failures for name in _allowed(errors, "type")])]
    # A wrong constant, in the value itself or in a field that tags it, rules a branch out.
    tags = dict.fromkeys(
        tuple(error.path)
        for errors in typed
        for error in errors
        if error.validator in ("const", "enum") and len(error.path) <= 1
    )
    for path in tags:
        wrong = [_allowed(e, "const", *path) or _allowed(e, "enum", *path) for e in typed]
        if all(wrong):
            return [_error("enum", [item for items in wrong for item in items], *path)]
    return min(typed, key=lambda errors: (any(map(_is_wrong_tag, errors)), len(errors)))


def _is_wrong_tag(error: ValidationError) -> bool:
    return len(error.path) <= 1 and (
        error.validator == "const" or (error.validator == "enum" and len(_listed(error)) == 1)
    )


def _allowed(errors: list[ValidationError], keyword: str, *path: str | int) -> list[Any]:
    """What `keyword` would have allowed at `path`, if it failed there."""
    found = (error for error in errors if error.validator == keyword and tuple(error.path) == path)
    return [item for error in found for item in _listed(error)]


def _listed(error: ValidationError) -> list[Any]:
    limit = error.validator_value
    return limit if isinstance(limit, list) and error.validator != "const" else [limit]


KEYWORDS = {
    "additionalProperties": field_names.additional,
    "anyOf": _any_of,
    "format": _format,
    "multipleOf": _multiple_of,
    "oneOf": _one_of,
    "pattern": _pattern,
    "patternProperties": field_names.by_pattern,
    "required": _required,
}
