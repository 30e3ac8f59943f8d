"""Triggers by which the database itself refuses to change or delete an entry.

They are made after every `migrate`, and not by a migration: SQLite drops a table's triggers when
a migration rebuilds it, and a project's tests must be able to empty their database.
"""

from collections.abc import Iterator
from typing import Any

from django.apps import AppConfig
from django.core import mail
from django.db import connection, connections, transaction
from django.db.models.signals import post_migrate
from django.dispatch import receiver

from approvals.audit import erasures
from approvals.models import AuditEntry

TABLE = AuditEntry._meta.db_table
NAME = "hitl_audit_guard"
# Triggers of this name allow no erasure, and are dropped where they are found.
OLD_NAME = "hitl_audit_append_only"
MESSAGE = "The audit trail can only be added to."

_SAME = " AND ".join(
    f'NEW."{field.column}" {{same}} OLD."{field.column}"'
    for field in AuditEntry._meta.fields
    if field.name != "data"
)
# The one change that is allowed: to the data of an entry that the last one lists as erased.
IS_ERASURE = (
    f"{_SAME} AND EXISTS (SELECT 1 FROM {TABLE} WHERE number = (SELECT max(number) FROM {TABLE}) "
    f"""AND event = '{erasures.EVENT}' AND {{find}}(data, '"' || OLD.number || '":') > 0)"""
)
SQLITE = {
    "update": f"BEFORE UPDATE ON {TABLE} WHEN NOT ({IS_ERASURE.format(same='IS', find='instr')})",
    "delete": f"BEFORE DELETE ON {TABLE}",
    # `INSERT OR REPLACE` deletes without firing the one above.
    "replace": f"BEFORE INSERT ON {TABLE} "
    f"WHEN EXISTS (SELECT 1 FROM {TABLE} WHERE number = NEW.number)",
}
POSTGRES = {
    "update": f"BEFORE UPDATE ON {TABLE} FOR EACH ROW",
    "delete": f"BEFORE DELETE OR TRUNCATE ON {TABLE} FOR EACH STATEMENT",
}


@receiver(post_migrate)
def protect(sender: AppConfig, using: str, **kwargs: Any) -> None:
    is_a_test = hasattr(mail, "outbox")  # Django's test runners add it.
    if sender.name != "approvals" or connections[using] is not connections["default"] or is_a_test:
        return
    if TABLE not in connection.introspection.table_names() or is_protected():
        return
    with transaction.atomic(), connection.cursor() as cursor:
        for statement in _for_sqlite() if connection.vendor == "sqlite" else _for_postgres():
            cursor.execute(statement)


def _for_sqlite() -> Iterator[str]:
    for kind, when in SQLITE.items():
        yield f"DROP TRIGGER IF EXISTS {OLD_NAME}_{kind}"
        refusal = f"BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"
        yield f"CREATE TRIGGER IF NOT EXISTS {NAME}_{kind} {when} {refusal}"


def _for_postgres() -> Iterator[str]:
    yield f"DROP FUNCTION IF EXISTS {OLD_NAME} CASCADE"
    is_erasure = IS_ERASURE.format(same="IS NOT DISTINCT FROM", find="strpos")
    yield (
        f"CREATE OR REPLACE FUNCTION {NAME}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        f"IF TG_OP = 'UPDATE' THEN IF {is_erasure} THEN RETURN NEW; END IF; END IF; "
        f"RAISE EXCEPTION '{MESSAGE}'; END $$"
    )
    for kind, when in POSTGRES.items():
        yield f"DROP TRIGGER IF EXISTS {NAME}_{kind} ON {TABLE}"
        yield f"CREATE TRIGGER {NAME}_{kind} {when} EXECUTE FUNCTION {NAME}()"


def is_protected() -> bool:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        else:
            enabled = "tgrelid = %s::regclass AND tgenabled IN ('O', 'A')"
            cursor.execute(f"SELECT tgname FROM pg_trigger WHERE {enabled}", [TABLE])
        found = {name for (name,) in cursor.fetchall()}
    kinds = SQLITE if connection.vendor == "sqlite" else POSTGRES
    return all(f"{NAME}_{kind}" in found for kind in kinds)
