"""Picks the part for each place in a schema. What no part can show whole gets the JSON editor."""

from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _

from approvals.display.shortening import size_of
from approvals.forms.fields.base import EMPTY, MISSING, RESHAPE, Constant, Part, Place, Post, brief
from approvals.forms.fields.choices import Choice, Choices, Options, is_among
from approvals.forms.fields.containers import MOST_ROWS, Branches, Object, Rows
from approvals.forms.fields.datetime import DateTime, is_datetime
from approvals.forms.fields.text import Json, Number, Text, Typed
from workflows.lib.json_schema import Schema, is_decimal, problems, resolve
from workflows.lib.json_schema.shapes import branches, constants, enum_names, split_null
from workflows.lib.values import column_text

DEEPEST = 6
MOST_AT_FIRST = 400
# The most inputs in a form, added rows included. Django refuses a post with too many fields.
MOST_PARTS = 2500
MOST_CHECKBOXES = 50
# The bytes that the values in a form's inputs may take. A short value is shown even past that.
ROOM = 150_000
SHORT = 500


class TooManyParts(Exception):
    pass


class Builder:
    def __init__(self, root: Schema, post: Post | None = None, room: int = ROOM) -> None:
        """Without a post, it also counts the rows and branches that a later one could bring."""
        self.root = root
        self.room = room
        self.trial = post is None
        self.post = Post() if post is None else post
        self.left = MOST_AT_FIRST if self.trial else MOST_PARTS
        self.reshaped = RESHAPE in self.post
        self.has_room = len(self.post) < MOST_PARTS // 2 - MOST_AT_FIRST

    def foresee(self, place: Place) -> None:
        if self.trial:
            self.part(place)

    def part(self, place: Place) -> Part:
        self.left -= 1
        if self.left < 0:
            raise TooManyParts
        schema, nullable = split_null(resolve(place.schema, self.root), self.root)
        # A definition's title names a type, as "Address" does, and not the field that uses it.
        label = (_title(place.schema) if place.trail else "") or place.label
        place = replace(place, label=label, schema=schema, nullable=nullable)
        # `name: str = None` means that the field may be left out. A secret's default is only stars.
        if (schema.get("default", MISSING) is None and not nullable) or schema.get("writeOnly"):
            place = replace(place, schema={k: v for k, v in schema.items() if k != "default"})
        return self._single(place) or self._group(place) or self.as_typed(Json, place)

    def as_typed(self, kind: type[Typed], place: Place) -> Part:
        most = max(self.room, SHORT)
        if fits := (size := size_of(place.start, most)) <= most:
            self.room -= size
        return kind(place, self.post, fits=fits)

    def _single(self, place: Place) -> Part | None:
        schema, start = place.schema, place.start
        unset = start is MISSING or (start is None and place.nullable)
        kind = schema.get("type")
        if options := self._options(schema):
            if not unset and not is_among(start, options):
                return None
            if len(options) == 1 and place.trail and place.required and not place.nullable:
                return Constant(place, options[0][0])
            return Choice(place, self.post, options)
        numeric = unset or type(start) in (int, float)
        if is_decimal(schema):
            fits = numeric or (isinstance(start, str) and start.isprintable())
            return self.as_typed(Number, place) if fits else None
        if kind in ("number", "integer") and numeric:
            return self.as_typed(Number, place)
        if (
            kind == "string"
            and schema.get("format") == "date-time"
            and (unset or is_datetime(start))
        ):
            return DateTime(place, self.post)
        if kind == "string" and (unset or isinstance(start, str)):
            return self.as_typed(Text, place)
        return None

    def _group(self, place: Place) -> Part | None:
        schema, start = place.schema, place.start
        # Resolving copies a schema but not what it holds, so this names a definition.
        identity = id(schema.get("properties") or schema.get("items") or branches(schema))
        if len(place.trail) >= DEEPEST or identity in place.trail:
            return None
        place = replace(place, trail=(*place.trail, identity))
        unset = start is MISSING or (start is None and place.nullable)
        if schema.get("type") == "array":
            return self._list(place) if unset or isinstance(start, list) else None
        if not unset and not isinstance(start, dict):
            return None
        if _has_fields(schema) and not place.nullable and not self._needs_opting_in(place):
            return Object(place, self)
        return self._branches(place, unset)

    def _needs_opting_in(self, place: Place) -> bool:
        """An optional group is sent if it shows a default, and could then never be left out for
        want of its required fields. So such a group shows its fields only once it is chosen."""
        unused = not place.required and place.start is MISSING
        return unused and bool(place.schema.get("required")) and self._has_default(place.schema, [])

    def _has_default(self, schema: Schema, seen: list[int]) -> bool:
        """Whether a field of this object has one, or starts with a row, at any depth."""
        if not _has_fields(schema) or id(schema["properties"]) in seen:
            return False
        seen.append(id(schema["properties"]))
        fields = (resolve(each, self.root) for each in schema["properties"].values())
        return any(
            f.get("default") not in EMPTY or f.get("minItems") or self._has_default(f, seen)
            for f in fields
        )

    def _list(self, place: Place) -> Part | None:
        items = place.schema.get("items")
        if not items or not isinstance(items, dict) or "prefixItems" in place.schema:
            return None
        rows = place.start if isinstance(place.start, list) else []
        options = self._options(resolve(items, self.root))
        # Checkboxes cannot show a value twice, and would be confusing for a list of booleans.
        boxes = 0 < len(options) <= MOST_CHECKBOXES and not isinstance(options[0][0], bool)
        if boxes and len(set(map(repr, rows))) == len(rows):
            return Choices(place, self.post, options) if _all_among(rows, options) else None
        if len(rows) > MOST_ROWS or _size(rows) > MOST_AT_FIRST // 2:
            return None
        return Rows(place, self)

    def _branches(self, place: Place, unset: bool) -> Part | None:
        found = [resolve(branch, self.root) for branch in branches(place.schema)]
        if _has_fields(place.schema):
            found = [{k: v for k, v in place.schema.items() if k not in ("default", "description")}]
            place = replace(place, trail=(*place.trail[:-1], 0))
        if not found or not all(map(_has_fields, found)):
            return None
        options = {}
        first = []
        for number, schema in enumerate(found, 1):
            tags = self._tags(schema)
            needed = schema.get("required")
            # Pydantic needs the tag, although one that has a default is not listed as required.
            schema = schema | {"required": [*(needed if isinstance(needed, list) else []), *tags]}
            label = _title(schema) or ", ".join(map(brief, tags.values()))
            label = label or _("Option %(number)d") % {"number": number}
            options[str(number)] = (label if len(found) > 1 else _("Fill in"), schema)
            if not unset and all(place.start.get(key, tag) == tag for key, tag in tags.items()):
                first.append(str(number))
        if len(first) > 1:
            shared = {key: self.root[key] for key in ("$defs", "definitions") if key in self.root}
            first = [each for each in first if not problems(place.start, options[each][1] | shared)]
        if not unset and not first:
            return None
        return Branches(place, self, options, first[0] if first else "")

    def _tags(self, schema: Schema) -> dict[str, Any]:
        every = {k: constants(resolve(v, self.root)) for k, v in schema["properties"].items()}
        return {key: values[0] for key, values in every.items() if len(values) == 1}

    def _options(self, schema: Schema) -> Options:
        if values := constants(schema):
            return _labelled(values, enum_names(schema))
        if schema.get("type") == "boolean":
            return [(True, _("Yes")), (False, _("No"))]
        options: Options = []
        for branch in (resolve(each, self.root) for each in branches(schema)):
            if not (values := constants(branch)):
                return []
            title = _title(branch) if len(values) == 1 else ""
            options += _labelled(values, [title] if title else enum_names(branch))
        return options


def _labelled(values: list[Any], names: list[str]) -> Options:
    return [(value, brief(name)) for value, name in zip(values, names or values, strict=True)]


def _title(schema: Any) -> str:
    title = schema.get("title") if isinstance(schema, dict) else None
    return column_text(title, 200) if isinstance(title, str) else ""


def _has_fields(schema: Schema) -> bool:
    listed = schema.get("properties")
    if schema.get("type", "object") != "object" or not isinstance(listed, dict):
        return False
    return bool(listed) or schema.get("additionalProperties") is False


def _all_among(values: list[Any], options: Options) -> bool:
    return all(is_among(value, options) for value in values)


def _size(value: Any) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_size, inner))
