from django.conf import settings
from django.db import migrations, models

import workflows.db.clock
import workflows.fields


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0004_imports"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="run",
            name="run_queue",
        ),
        migrations.AddField(
            model_name="heartbeat",
            name="disk",
            field=models.CharField(blank=True, db_default="", default="", max_length=20),
        ),
        migrations.AddField(
            model_name="run",
            name="excused",
            field=models.PositiveSmallIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="run",
            name="rank",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["status", "delayed", "priority", "rank", "status_at"], name="run_queue"
            ),
        ),
        # These change no column. Run as usual, each would make SQLite copy its whole table.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="batch",
                    name="config",
                    field=workflows.fields.SecretsJSON(),
                ),
                migrations.AlterField(
                    model_name="batch",
                    name="created_at",
                    field=models.DateTimeField(default=workflows.db.clock.now),
                ),
                migrations.AlterField(
                    model_name="checkpoint",
                    name="created_at",
                    field=models.DateTimeField(
                        default=workflows.db.clock.now, verbose_name="created at"
                    ),
                ),
                migrations.AlterField(
                    model_name="layout",
                    name="saved_at",
                    field=models.DateTimeField(default=workflows.db.clock.now),
                ),
                migrations.AlterField(
                    model_name="pause",
                    name="created_at",
                    field=models.DateTimeField(default=workflows.db.clock.now),
                ),
                migrations.AlterField(
                    model_name="run",
                    name="config",
                    field=workflows.fields.SecretsJSON(),
                ),
                migrations.AlterField(
                    model_name="run",
                    name="context",
                    field=workflows.fields.SecretsJSON(),
                ),
                migrations.AlterField(
                    model_name="run",
                    name="created_at",
                    field=models.DateTimeField(
                        default=workflows.db.clock.now, verbose_name="created at"
                    ),
                ),
                migrations.AlterField(
                    model_name="run",
                    name="status_at",
                    field=models.DateTimeField(
                        default=workflows.db.clock.now, verbose_name="status at"
                    ),
                ),
                migrations.AlterField(
                    model_name="step",
                    name="started_at",
                    field=models.DateTimeField(default=workflows.db.clock.now),
                ),
                migrations.AlterField(
                    model_name="storeitem",
                    name="created_at",
                    field=models.DateTimeField(
                        default=workflows.db.clock.now, verbose_name="created at"
                    ),
                ),
                migrations.AlterField(
                    model_name="storeitem",
                    name="updated_at",
                    field=models.DateTimeField(
                        default=workflows.db.clock.now, verbose_name="updated at"
                    ),
                ),
                migrations.AlterField(
                    model_name="upload",
                    name="created_at",
                    field=models.DateTimeField(default=workflows.db.clock.now),
                ),
            ]
        ),
    ]
