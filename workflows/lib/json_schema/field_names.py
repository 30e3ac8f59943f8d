"""The keywords that pick fields by name. jsonschema's own would match names with Python's `re`."""

from collections.abc import Iterator
from typing import Any

from jsonschema import ValidationError
from referencing.jsonschema import lookup_recursive_ref

from workflows.lib.json_schema.patterns import matches
from workflows.lib.json_schema.shapes import Schema

Errors = Iterator[ValidationError]


def by_pattern(validator: Any, schemas: Schema, value: Any, schema: Schema) -> Errors:
    for name in value if isinstance(value, dict) else ():
        for pattern, inner in schemas.items():
            if matches(pattern, name):
                yield from validator.descend(value[name], inner, path=name)


def additional(validator: Any, allowed: Any, value: Any, schema: Schema) -> Errors:
    for name in value if isinstance(value, dict) else ():
        if _is_named(name, schema):
            continue
        if allowed is False:
            yield ValidationError("", validator="additionalProperties", path=[name])
        else:
            yield from validator.descend(value[name], allowed, path=name)


def unevaluated(validator: Any, allowed: Any, value: Any, schema: Schema) -> Errors:
    if isinstance(value, dict):
        rest = {key: part for key, part in schema.items() if key != "unevaluatedProperties"}
        others = value.keys() - _evaluated(validator, value, rest)
        if not all(_fits(validator, value[name], allowed) for name in others):
            yield ValidationError("")


def _is_named(name: str, schema: Schema) -> bool:
    patterns = schema.get("patternProperties", ())
    return name in schema.get("properties", ()) or any(matches(each, name) for each in patterns)


def _fits(validator: Any, value: Any, schema: Any) -> bool:
    return next(validator.descend(value, schema), None) is None


def _evaluated(validator: Any, value: dict[str, Any], schema: Any) -> set[str]:
    """The fields that this schema speaks of, with those of its parts that apply to `value`."""
    if not isinstance(schema, dict):
        return set()
    if "additionalProperties" in schema or "unevaluatedProperties" in schema:
        return set(value)
    names = {name for name in value if _is_named(name, schema)}
    for part in _applying(validator, value, schema):
        names |= _evaluated(validator, value, part)
    resolver = validator._resolver  # jsonschema has no public way to follow a reference.
    targets = [resolver.lookup(schema[key]) for key in ("$ref", "$dynamicRef") if key in schema]
    if "$recursiveRef" in schema:
        targets.append(lookup_recursive_ref(resolver))
    for target in targets:
        there = validator.evolve(schema=target.contents, _resolver=target.resolver)
        names |= _evaluated(there, value, target.contents)
    return names


def _applying(validator: Any, value: dict[str, Any], schema: Schema) -> Iterator[Any]:
    for keyword in ("allOf", "anyOf", "oneOf"):
        yield from (part for part in schema.get(keyword, ()) if _fits(validator, value, part))
    yield from (part for name, part in schema.get("dependentSchemas", {}).items() if name in value)
    if "if" in schema:
        holds = _fits(validator, value, schema["if"])
        yield from (schema["if"], schema.get("then")) if holds else (schema.get("else"),)
