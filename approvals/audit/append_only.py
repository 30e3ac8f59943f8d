"""Triggers by which the database itself refuses to change or delete an entry.

They are made after every `migrate`, and not by a migration: SQLite drops a table's triggers when
a migration rebuilds it, and a project's tests must be able to empty their database.
"""

from typing import Any

from django.apps import AppConfig
from django.core import mail
from django.db import connection, connections, transaction
from django.db.models.signals import post_migrate
from django.dispatch import receiver

from approvals.models import AuditEntry

TABLE = AuditEntry._meta.db_table
NAME = "hitl_audit_append_only"
MESSAGE = "The audit trail can only be added to."
SQLITE = {
    f"{NAME}_update": f"BEFORE UPDATE ON {TABLE}",
    f"{NAME}_delete": f"BEFORE DELETE ON {TABLE}",
    # `INSERT OR REPLACE` deletes without firing the one above.
    f"{NAME}_replace": f"BEFORE INSERT ON {TABLE} "
    f"WHEN EXISTS (SELECT 1 FROM {TABLE} WHERE number = NEW.number)",
}
POSTGRES = [
    f"CREATE OR REPLACE FUNCTION {NAME}() RETURNS trigger LANGUAGE plpgsql "
    f"AS $$ BEGIN RAISE EXCEPTION '{MESSAGE}'; END $$",
    f"DROP TRIGGER IF EXISTS {NAME} ON {TABLE}",
    f"CREATE TRIGGER {NAME} BEFORE UPDATE OR DELETE OR TRUNCATE ON {TABLE} "
    f"FOR EACH STATEMENT EXECUTE FUNCTION {NAME}()",
]


@receiver(post_migrate)
def protect(sender: AppConfig, using: str, **kwargs: Any) -> None:
    is_a_test = hasattr(mail, "outbox")  # Django's test runners add it.
    if sender.name != "approvals" or connections[using] is not connections["default"] or is_a_test:
        return
    if TABLE not in connection.introspection.table_names() or is_protected():
        return
    for_sqlite = [
        f"CREATE TRIGGER IF NOT EXISTS {name} {when} BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"
        for name, when in SQLITE.items()
    ]
    with transaction.atomic(), connection.cursor() as cursor:
        for statement in for_sqlite if connection.vendor == "sqlite" else POSTGRES:
            cursor.execute(statement)


def is_protected() -> bool:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
            return SQLITE.keys() <= {name for (name,) in cursor.fetchall()}
        cursor.execute(
            "SELECT 1 FROM pg_trigger WHERE tgrelid = %s::regclass AND tgname = %s "
            "AND tgenabled IN ('O', 'A')",
            [TABLE, NAME],
        )
        return cursor.fetchone() is not None
