from django.db import migrations, models

import workflows.fields


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0004_search_stored_rows"),
    ]

    operations = [
        migrations.AddField(
            model_name="approval",
            name="form",
            field=workflows.fields.JSONText(),
        ),
        migrations.CreateModel(
            name="NodeForm",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True, verbose_name="name")),
                ("workflow", models.CharField(max_length=200, verbose_name="workflow")),
                ("node", models.CharField(blank=True, max_length=200, verbose_name="node")),
                ("definition", workflows.fields.JSONText()),
            ],
            options={
                "ordering": ["workflow", "node"],
                "constraints": [
                    models.UniqueConstraint(fields=("workflow", "node"), name="one_form_for_a_node")
                ],
            },
        ),
    ]
