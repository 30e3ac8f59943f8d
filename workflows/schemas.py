"""Validates values against JSON Schema."""

from typing import Any

from jsonschema import Draft202012Validator
from referencing import Registry

from workflows.errors import Problem

Schema = dict[str, Any]


def problems(value: Any, schema: Schema) -> list[Problem]:
    """Every fault in a plain JSON `value`. Nothing is fetched, whatever the schema refers to."""
    validator = Draft202012Validator(schema, registry=Registry())
    return [Problem(tuple(e.absolute_path), e.message) for e in validator.iter_errors(value)]
