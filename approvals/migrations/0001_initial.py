import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import workflows.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("workflows", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "number",
                    models.PositiveBigIntegerField(
                        primary_key=True, serialize=False, verbose_name="number"
                    ),
                ),
                ("at", models.DateTimeField(db_index=True, verbose_name="at")),
                ("actor", models.CharField(blank=True, max_length=150)),
                ("route", models.CharField(max_length=10, verbose_name="route")),
                ("event", models.CharField(max_length=40, verbose_name="event")),
                ("workflow", models.CharField(blank=True, max_length=200, verbose_name="workflow")),
                ("run_id", models.UUIDField(blank=True, db_index=True, null=True)),
                ("approval_id", models.UUIDField(blank=True, null=True)),
                ("data", workflows.fields.JSONText(default=dict)),
                ("hash", models.CharField(max_length=64, verbose_name="hash")),
            ],
            options={
                "verbose_name": "audit entry",
                "verbose_name_plural": "audit entries",
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("translations", workflows.fields.JSONText()),
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("decided", "Decided"),
                            ("superseded", "Superseded"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="pending",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("version", models.PositiveIntegerField(default=1, verbose_name="version")),
                ("proposal", workflows.fields.JSONText()),
                ("frozen_rules", workflows.fields.JSONText(default=list)),
                (
                    "priority",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "Urgent"), (1, "High"), (2, "Normal"), (3, "Low")],
                        default=2,
                        verbose_name="priority",
                    ),
                ),
                ("due_at", models.DateTimeField(blank=True, null=True, verbose_name="due at")),
                ("timer_at", models.DateTimeField(blank=True, null=True)),
                ("claim_expires_at", models.DateTimeField(blank=True, null=True)),
                ("admins_only", models.BooleanField(default=False)),
                ("error", models.TextField(blank=True, verbose_name="error")),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="created at"
                    ),
                ),
                (
                    "closed_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="closed at"),
                ),
                ("kind", models.CharField(max_length=30, verbose_name="kind")),
                ("workflow", models.CharField(max_length=200, verbose_name="workflow")),
                ("node", models.CharField(max_length=200, verbose_name="node")),
                ("title", models.CharField(max_length=200)),
                ("summary", models.CharField(blank=True, max_length=200)),
                ("amount", models.CharField(blank=True, max_length=60)),
                ("currency", models.CharField(blank=True, max_length=20)),
                ("size", models.FloatField(default=0)),
                ("search", models.TextField(blank=True)),
                (
                    "claimed_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("groups", models.ManyToManyField(related_name="+", to="auth.group")),
                (
                    "pause",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="approval",
                        to="workflows.pause",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="approvals",
                        to="workflows.run",
                    ),
                ),
            ],
            options={
                "verbose_name": "approval",
                "verbose_name_plural": "approvals",
                "ordering": ["created_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("by", models.CharField(max_length=150)),
                ("text", models.TextField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "approval",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="comments",
                        to="approvals.approval",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("translations", workflows.fields.JSONText()),
                ("by", models.CharField(blank=True, max_length=150)),
                (
                    "route",
                    models.CharField(
                        choices=[("web", "Browser"), ("api", "API"), ("system", "System")],
                        max_length=10,
                        verbose_name="route",
                    ),
                ),
                ("action", models.TextField()),
                ("label", models.CharField(max_length=200)),
                ("tone", models.CharField(max_length=10)),
                ("value", workflows.fields.JSONText()),
                ("comment", models.TextField(blank=True, verbose_name="comment")),
                ("version", models.PositiveIntegerField(verbose_name="version")),
                ("void", models.BooleanField(default=False, verbose_name="void")),
                ("at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="at")),
                (
                    "approval",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="approvals.approval",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "decision",
                "verbose_name_plural": "decisions",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True, verbose_name="name")),
                (
                    "workflow",
                    models.CharField(db_index=True, max_length=200, verbose_name="workflow"),
                ),
                ("node", models.CharField(blank=True, max_length=200, verbose_name="node")),
                ("order", models.IntegerField(default=0, verbose_name="order")),
                ("when", workflows.fields.JSONText(default=list)),
                (
                    "approvals_needed",
                    models.PositiveSmallIntegerField(default=1, verbose_name="approvals needed"),
                ),
                ("allow_self", models.BooleanField(default=False)),
                (
                    "priority",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "Urgent"), (1, "High"), (2, "Normal"), (3, "Low")],
                        default=2,
                        verbose_name="priority",
                    ),
                ),
                ("kind", models.CharField(blank=True, max_length=30)),
                ("due_in", models.FloatField(blank=True, null=True)),
                ("default_action", workflows.fields.JSONText()),
                (
                    "escalate_to",
                    models.ManyToManyField(blank=True, related_name="+", to="auth.group"),
                ),
                ("groups", models.ManyToManyField(related_name="+", to="auth.group")),
            ],
            options={
                "verbose_name": "policy",
                "verbose_name_plural": "policies",
                "ordering": ["order", "name"],
            },
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                fields=["status", "priority", "created_at", "id"], name="approval_inbox"
            ),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["status", "due_at"], name="approval_due"),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("claim_expires_at__isnull", False)),
                fields=["status", "claim_expires_at"],
                name="approval_claims",
            ),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("timer_at__isnull", False)),
                fields=["timer_at"],
                name="approval_timers",
            ),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["-closed_at", "-id"], name="approval_archive"),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("closed_at__isnull", True), ("status", "pending")),
                    models.Q(
                        models.Q(("status", "pending"), _negated=True), ("closed_at__isnull", False)
                    ),
                    _connector="OR",
                ),
                name="approval_is_pending_until_closed",
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(
                condition=models.Q(("void", False)),
                fields=("approval", "user"),
                name="one_vote_per_person",
            ),
        ),
        migrations.AddConstraint(
            model_name="policy",
            constraint=models.CheckConstraint(
                condition=models.Q(("approvals_needed__gte", 1)), name="policy_needs_a_person"
            ),
        ),
    ]
