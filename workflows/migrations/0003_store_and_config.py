import django.utils.timezone
from django.db import migrations, models

import workflows.fields


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0002_undo"),
    ]

    operations = [
        migrations.CreateModel(
            name="StoreItem",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("place", models.CharField(db_index=True, max_length=200)),
                ("namespace", workflows.fields.JSONText()),
                ("key", workflows.fields.JSONText()),
                ("name", models.TextField(verbose_name="name")),
                ("data", models.BinaryField()),
                ("vectors", models.BinaryField(null=True)),
                ("dimensions", models.PositiveIntegerField(default=0)),
                ("ttl_minutes", models.FloatField(blank=True, null=True)),
                (
                    "expires_at",
                    models.DateTimeField(
                        blank=True, db_index=True, null=True, verbose_name="expires at"
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="created at"
                    ),
                ),
                (
                    "updated_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="updated at"
                    ),
                ),
            ],
            options={
                "verbose_name": "store item",
                "verbose_name_plural": "store items",
            },
        ),
        migrations.AddField(
            model_name="batch",
            name="config",
            field=workflows.fields.JSONText(),
        ),
        migrations.AddField(
            model_name="pause",
            name="expects",
            field=workflows.fields.JSONText(),
        ),
        migrations.AddField(
            model_name="pause",
            name="is_remote",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="run",
            name="config",
            field=workflows.fields.JSONText(),
        ),
        migrations.AddField(
            model_name="run",
            name="identity",
            field=models.CharField(blank=True, db_default="", default="", max_length=255),
        ),
    ]
