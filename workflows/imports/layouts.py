"""Remembers how a person matched a file's columns, for their next file with the same headings."""

from dataclasses import replace

from workflows.db import clock
from workflows.db.user_model import User
from workflows.imports.names import squeeze
from workflows.imports.tables import Options, Table
from workflows.lib.values import digest, jsonable
from workflows.models import Layout

REMEMBERED = ("key", "map", "set", "only", "combine", "sum")


def has_choices(options: Options) -> bool:
    """A key alone says nothing of the columns."""
    return any(getattr(options, name) for name in REMEMBERED if name != "key")


def remember(workflow: str, person: User | None, layout: str, options: Options) -> None:
    choices = {name: getattr(options, name) for name in REMEMBERED}
    Layout.objects.update_or_create(
        digest=_owned(layout, workflow, person),
        defaults={
            "headings": layout,
            "workflow": workflow,
            "choices": choices,
            "saved_at": clock.now(),
        },
    )


def own(workflow: str, person: User | None, layout: str, given: Options) -> Options | None:
    """`given`, with what this person chose before. A command's choices are nobody's."""
    found = Layout.objects.filter(digest=_owned(layout, workflow, person)).first()
    return _with(found, given)


def anyones(workflow: str, layout: str, given: Options) -> Options | None:
    """Only to suggest, as nobody may change how another person's file is read."""
    found = Layout.objects.filter(workflow=workflow, headings=layout).order_by("saved_at").last()
    options = _with(found, given)
    # The values that they set or filtered by are theirs alone.
    return options and replace(options, set={}, only={})


def layout_of(table: Table) -> str:
    return digest(sorted(map(squeeze, table.columns.values())))


def _owned(layout: str, workflow: str, person: User | None) -> str:
    return digest([layout, workflow, jsonable(person and person.pk)])


def _with(found: Layout | None, given: Options) -> Options | None:
    if found is None:
        return None
    return replace(given, **found.choices | {"key": given.key or found.choices["key"]})
