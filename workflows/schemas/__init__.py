"""Reads JSON Schema, and validates values against it."""

from workflows.schemas.inference import infer
from workflows.schemas.shapes import Schema, is_decimal, resolve
from workflows.schemas.validation import problems

__all__ = ["Schema", "infer", "is_decimal", "problems", "resolve"]
