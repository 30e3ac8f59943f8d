"""Runs inside an installation: writes all that it stores to a file, or loads such a file.

Loading goes through the models as they were at that release, so later migrations meet old rows.
"""

import json
import lzma
from pathlib import Path

from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

# Django makes these again, or they mean nothing in another installation.
LEFT_OUT = {"auth.Permission", "contenttypes.ContentType", "workflows.Heartbeat"}


def dump(path):
    loader = MigrationExecutor(connection).loader
    tables = {}
    for model in loader.project_state().apps.get_models(include_auto_created=True):
        rows = [_written(row) for row in model._base_manager.order_by("pk")]
        if rows and model._meta.label not in LEFT_OUT:
            tables[model._meta.label] = rows
    text = json.dumps({"migrations": loader.graph.leaf_nodes(), "tables": tables}, indent=0)
    Path(path).write_bytes(lzma.compress(text.encode()))


def read(path):
    return json.loads(lzma.decompress(Path(path).read_bytes()))


def load(path):
    """Into an empty database."""
    stored = read(path)
    apps = (
        MigrationExecutor(connection).migrate([tuple(each) for each in stored["migrations"]]).apps
    )
    models = [apps.get_model(label) for label in stored["tables"]]
    with transaction.atomic(), connection.cursor() as cursor:
        for model, rows in zip(models, stored["tables"].values(), strict=True):
            model._base_manager.bulk_create(_row(model, each) for each in rows)
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _written(row):
    fields = [each for each in row._meta.concrete_fields if getattr(row, each.attname) is not None]
    return {field.attname: field.value_to_string(row) for field in fields}


def _row(model, written):
    values = {field.attname: None for field in model._meta.concrete_fields}
    for name, text in written.items():
        values[name] = model._meta.get_field(name).to_python(text)
    return model(**values)
