from django.db import migrations, models

import workflows.db.clock


class Migration(migrations.Migration):
    dependencies = [
        ("hitl_site", "0001_initial"),
    ]

    operations = [
        # These change no column. Run as usual, each would make SQLite copy its whole table.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="token",
                    name="created_at",
                    field=models.DateTimeField(default=workflows.db.clock.now, editable=False),
                ),
            ]
        ),
    ]
