"""The tables of text to search in, and each database's own index of their tokens."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models

TOKENS = {"approvals_runtext": ["tokens"], "approvals_itemtext": ["tokens", "later_tokens"]}

# The cost keeps the planner from ever calling this for each row, in place of using the index.
POSTGRES_FUNCTION = """
CREATE FUNCTION approvals_tokens(tokens text) RETURNS tsvector
LANGUAGE plpgsql IMMUTABLE STRICT COST 500
AS 'BEGIN RETURN array_to_tsvector(string_to_array(tokens, chr(32))); END'
"""


def sqlite_index(table: str, columns: list[str]) -> list[str]:
    index, names = f"{table}_index", ", ".join(columns)
    old, new = (", ".join(f"{row}.{name}" for name in ["id", *columns]) for row in ("old", "new"))
    add = f"INSERT INTO {index} (rowid, {names}) VALUES ({new});"
    remove = f"INSERT INTO {index} ({index}, rowid, {names}) VALUES ('delete', {old});"
    return [
        f"CREATE VIRTUAL TABLE {index} USING fts5({names}, content={table}, content_rowid=id,"
        " tokenize=ascii, detail=none, columnsize=0)",
        f"CREATE TRIGGER {table}_insert AFTER INSERT ON {table} BEGIN {add} END",
        f"CREATE TRIGGER {table}_update AFTER UPDATE ON {table} BEGIN {remove} {add} END",
        f"CREATE TRIGGER {table}_delete AFTER DELETE ON {table} BEGIN {remove} END",
    ]


def postgres_index(table: str, columns: list[str]) -> list[str]:
    tokens = " || ' ' || ".join(columns)
    # New tokens wait in a list, which some later write must sort in. A short list keeps it quick.
    return [
        f"CREATE INDEX {table}_index ON {table} USING gin (approvals_tokens({tokens}))"
        " WITH (gin_pending_list_limit = 256)"
    ]


def make_indexes(apps: Any, editor: Any) -> None:
    is_sqlite = editor.connection.vendor == "sqlite"
    if not is_sqlite:
        editor.execute(POSTGRES_FUNCTION)
    for table, columns in TOKENS.items():
        for statement in (sqlite_index if is_sqlite else postgres_index)(table, columns):
            editor.execute(statement)


def drop_indexes(apps: Any, editor: Any) -> None:
    if editor.connection.vendor != "sqlite":
        editor.execute("DROP FUNCTION approvals_tokens CASCADE")
        return
    for table in TOKENS:
        for event in ("insert", "update", "delete"):
            editor.execute(f"DROP TRIGGER {table}_{event}")
        editor.execute(f"DROP TABLE {table}_index")


def shared_fields() -> list[tuple[str, Any]]:
    number: Any = models.BigAutoField(
        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
    )
    return [("id", number), *((name, models.TextField()) for name in ("tags", "text", "tokens"))]


def owner(model: str) -> Any:
    return models.OneToOneField(model, django.db.models.deletion.CASCADE, related_name="+")


class Migration(migrations.Migration):
    dependencies = [("approvals", "0002_undo"), ("workflows", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="RunText",
            fields=[*shared_fields(), ("run", owner("workflows.run"))],
            options={"abstract": False},
        ),
        migrations.CreateModel(
            name="ItemText",
            fields=[
                *shared_fields(),
                ("approval", owner("approvals.approval")),
                ("said", models.TextField()),
                ("secret", models.TextField()),
                ("void", models.TextField()),
                ("later_tokens", models.TextField()),
            ],
            options={"abstract": False},
        ),
        migrations.RunPython(make_indexes, drop_indexes),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["actor", "number"], name="audit_actor"),
        ),
    ]
