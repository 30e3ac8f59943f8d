"""Reads JSON Schema, and validates values against it."""

from workflows.lib.json_schema.inference import infer
from workflows.lib.json_schema.shapes import Schema, is_decimal, resolve
from workflows.lib.json_schema.validation import problems

__all__ = ["Schema", "infer", "is_decimal", "problems", "resolve"]
