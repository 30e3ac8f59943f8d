from django.db import migrations, models

import workflows.db.clock


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0008_orders"),
    ]

    operations = [
        # These change no column. Run as usual, each would make SQLite copy its whole table.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="approval",
                    name="created_at",
                    field=models.DateTimeField(
                        default=workflows.db.clock.now, verbose_name="created at"
                    ),
                ),
                migrations.AlterField(
                    model_name="comment",
                    name="at",
                    field=models.DateTimeField(default=workflows.db.clock.now),
                ),
                migrations.AlterField(
                    model_name="decision",
                    name="at",
                    field=models.DateTimeField(default=workflows.db.clock.now, verbose_name="at"),
                ),
                migrations.AlterField(
                    model_name="decision",
                    name="idle",
                    field=models.CharField(
                        blank=True,
                        choices=[
                            (
                                "early",
                                "an edit, which counts once they agree to it at their own stage",
                            ),
                            ("inactive", "no longer counts, as the account was deactivated"),
                            ("deleted", "no longer counts, as the account was deleted"),
                            (
                                "left",
                                "no longer counts, as they have lost the right to approve this",
                            ),
                            ("unbacked", "does not count, as the audit trail has no such vote"),
                        ],
                        db_default="",
                        default="",
                        max_length=10,
                    ),
                ),
                migrations.AlterField(
                    model_name="orderrules",
                    name="saved_at",
                    field=models.DateTimeField(default=workflows.db.clock.now),
                ),
            ]
        ),
    ]
