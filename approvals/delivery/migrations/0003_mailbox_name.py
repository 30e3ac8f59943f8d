"""Leaves the name `mailbox` on the user model to the project. No table changes."""

from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("delivery", "0002_undo")]

    operations = [
        migrations.AlterField(
            model_name="mailbox",
            name="user",
            field=models.OneToOneField(
                on_delete=models.CASCADE,
                primary_key=True,
                related_name="hitl_mailbox",
                serialize=False,
                to=settings.AUTH_USER_MODEL,
            ),
        ),
    ]
