"""Says what a schema asks for. A broken schema gets a harmless answer, never an exception."""

from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

NOTES = {"title", "description", "default", "examples", "$defs", "definitions", "$schema"}
LONGEST_CHAIN = 32


def resolve(schema: Any, root: Schema) -> Schema:
    """Follow local `$ref`s. Keywords beside one win. One that leads nowhere is left in place."""
    found: Schema = schema if isinstance(schema, dict) else {}
    for _ in range(LONGEST_CHAIN):
        match found:
            case {"$ref": str(pointer)}:
                keyword, target = "$ref", _follow(pointer, root)
            case {"allOf": [only]}:  # How older generators put a title beside a reference.
                keyword, target = "allOf", only
            case _:
                break
        if not isinstance(target, dict):
            break
        found = target | {key: item for key, item in found.items() if key != keyword}
    return found


def branches(schema: Schema) -> list[Any]:
    found = schema.get("anyOf", schema.get("oneOf"))
    return found if isinstance(found, list) else []


def is_decimal(schema: Schema) -> bool:
    """Whether this is an exact decimal, which travels as text. It may also allow null."""
    return schema.get("format") == "decimal" or number_branch(schema) is not None


def number_branch(schema: Schema) -> Schema | None:
    """The branch that holds the limits of Pydantic's Decimal, which is a number or any text."""
    match [branch for branch in branches(schema) if branch != {"type": "null"}]:
        case [{"type": "number"} as number, {"type": "string", **rest}] if set(rest) <= {"pattern"}:
            return dict(number)
    return None


def split_null(schema: Schema, root: Schema) -> tuple[Schema, bool]:
    """The schema for values other than null, and whether null is allowed too."""
    if isinstance(types := schema.get("type"), list):
        others = [name for name in types if name != "null"]
        return schema | {"type": others[0] if len(others) == 1 else others}, "null" in types
    every = branches(schema)
    others = [branch for branch in every if resolve(branch, root).get("type") != "null"]
    if not others:
        return schema, False
    outer = {key: item for key, item in schema.items() if key not in ("anyOf", "oneOf")}
    inner = resolve(others[0], root) if len(others) == 1 else {"anyOf": others}
    return inner | outer, len(others) < len(every)


def constants(schema: Schema) -> list[Any]:
    """The only values allowed, where the schema lists them."""
    if "const" in schema:
        return [schema["const"]]
    return schema["enum"] if isinstance(schema.get("enum"), list) else []


def enum_names(schema: Schema) -> list[str]:
    """A label for each of `constants`, or none at all: a list that does not fit could mislabel."""
    names = schema.get("enumNames")
    if not isinstance(names, list) or len(names) != len(constants(schema)):
        return []
    return names if all(isinstance(name, str) and name.strip() for name in names) else []


def moved(schema: Any, pointer: str) -> Any:
    """A copy whose local `$ref`s still hold when it stands at `pointer` in another schema."""
    if isinstance(schema, list):
        return [moved(each, pointer) for each in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: moved(each, pointer) for key, each in schema.items()}
    if isinstance(target := schema.get("$ref"), str) and f"{target}/".startswith("#/"):
        copy["$ref"] = pointer + target[1:]
    return copy


def _follow(pointer: str, root: Schema) -> Any:
    if pointer != "#" and not pointer.startswith("#/"):
        return None
    target: Any = root
    for step in unquote(pointer).split("/")[1:]:
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        if not isinstance(target, dict):
            return None
        target = target.get(step.replace("~1", "/").replace("~0", "~"))
    return target
