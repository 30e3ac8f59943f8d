"""Makes a schema from a value's own types, so that an edit keeps them."""

from typing import Any

from workflows.lib.json_schema.shapes import Schema

LONG_TEXT = 80
# Past these, the parts are edited as JSON anyway, and a schema would only cost time.
DEEPEST = 8
WIDEST = 200


def infer(value: Any, depth: int = 0) -> Schema:
    """A schema that `value` meets. Null, and the items of a mixed list, take any JSON."""
    if isinstance(value, bool):
        return {"type": "boolean"}
    if isinstance(value, int | float):
        return {"type": "number"}
    if isinstance(value, str):
        return {"type": "string", "format": "textarea"} if is_long(value) else {"type": "string"}
    if isinstance(value, dict):
        if not value or len(value) > WIDEST or depth >= DEEPEST:
            return {"type": "object"}
        properties = {key: infer(item, depth + 1) for key, item in value.items()}
        return {"type": "object", "properties": properties, "required": list(value)}
    if isinstance(value, list):
        items: Schema = {}
        for index, item in enumerate(value if depth < DEEPEST else []):
            schema = infer(item, depth + 1)
            items = _common(items, schema) if index else schema
        return {"type": "array", "items": items} if items else {"type": "array"}
    return {}


def is_long(text: str) -> bool:
    return len(text) > LONG_TEXT or "\n" in text or "\r" in text


def _common(one: Schema, other: Schema) -> Schema:
    """A schema that takes whatever either does."""
    if one == other:
        return one
    if one.get("type") != other.get("type"):
        return {}
    if one["type"] == "string":
        return one | other
    if "items" in one and "items" in other:
        return {"type": "array", "items": _common(one["items"], other["items"])}
    if "properties" in one and "properties" in other:
        ours, theirs = one["properties"], other["properties"]
        shared = {key: _common(ours[key], theirs[key]) for key in ours if key in theirs}
        if len(properties := ours | theirs | shared) <= WIDEST:
            required = [key for key in one["required"] if key in other["required"]]
            return {"type": "object", "properties": properties, "required": required}
    return {"type": one["type"]}
