"""Protects the groups that stored policies name."""

from typing import Any

from django.db import migrations


def note_groups(apps: Any, schema_editor: Any) -> None:
    database, in_use = schema_editor.connection.alias, apps.get_model("approvals", "GroupInUse")
    for policy in apps.get_model("approvals", "Policy").objects.using(database):
        groups = {*policy.groups.all(), *policy.escalate_to.all()}
        in_use.objects.using(database).bulk_create(
            in_use(policy=policy, group=each) for each in groups
        )


class Migration(migrations.Migration):
    dependencies = [("approvals", "0006_chains")]

    operations = [migrations.RunPython(note_groups, migrations.RunPython.noop)]
