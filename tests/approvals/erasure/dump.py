"""Everything in the database, as one text to search."""

import contextlib

from django.db import connection

from workflows.checkpoints.packing import unseal


def dump():
    """By table. Compressed values are opened, and no table is left out."""
    tables = {}
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            cursor.execute(f"SELECT * FROM {table}")
            tables[table] = " ".join(_text(each) for row in cursor.fetchall() for each in row)
    return tables


def holding(*values):
    """The tables that hold any of these, in any case."""
    return {
        name for name, text in dump().items() if any(each.casefold() in text for each in values)
    }


def _text(value):
    if isinstance(value, bytes | memoryview):
        value = bytes(value)
        with contextlib.suppress(Exception):
            value += unseal(value)
        value = value.decode(errors="replace")
    return str(value).casefold()
