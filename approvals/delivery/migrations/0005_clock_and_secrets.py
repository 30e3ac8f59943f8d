from django.db import migrations, models

import approvals.delivery.models
import workflows.db.clock
import workflows.fields


class Migration(migrations.Migration):
    dependencies = [
        ("delivery", "0004_more_notices"),
    ]

    operations = [
        migrations.AlterField(
            model_name="endpoint",
            name="secret",
            field=workflows.fields.SecretText(
                default=approvals.delivery.models.new_secret,
                editable=False,
                max_length=100,
                verbose_name="secret",
            ),
        ),
        migrations.AlterField(
            model_name="endpoint",
            name="url",
            field=workflows.fields.SecretText(max_length=2000, verbose_name="address"),
        ),
        # These change no column. Run as usual, each would make SQLite copy its whole table.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="delivery",
                    name="created_at",
                    field=models.DateTimeField(
                        db_index=True, default=workflows.db.clock.now, verbose_name="created at"
                    ),
                ),
                migrations.AlterField(
                    model_name="delivery",
                    name="due_at",
                    field=models.DateTimeField(default=workflows.db.clock.now),
                ),
                migrations.AlterField(
                    model_name="mailbox",
                    name="due_at",
                    field=models.DateTimeField(default=workflows.db.clock.now),
                ),
                migrations.AlterField(
                    model_name="notice",
                    name="created_at",
                    field=models.DateTimeField(
                        db_index=True, default=workflows.db.clock.now, verbose_name="created at"
                    ),
                ),
            ]
        ),
    ]
