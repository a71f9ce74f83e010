import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import plumewatch.apps.notifications.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("alarms", "0002_initial"),
        ("cameras", "0002_initial"),
        ("health", "0001_initial"),
        ("incidents", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Rule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            )
                        ],
                    ),
                ),
                ("enabled", models.BooleanField(default=True)),
                (
                    "channel",
                    models.CharField(
                        choices=[
                            ("apprise", "E-mail or chat (Apprise)"),
                            ("webhook", "Signed webhook"),
                            ("cap", "CAP 1.2 over HTTP"),
                        ],
                        max_length=16,
                    ),
                ),
                ("sealed_address", models.TextField()),
                (
                    "shown_address",
                    models.CharField(help_text="The address without what may be secret in it.", max_length=200),
                ),
                ("sealed_secret", models.TextField(default=plumewatch.apps.notifications.models.new_signing_secret)),
                ("events", models.JSONField()),
                (
                    "escalate_after_min",
                    models.PositiveIntegerField(
                        default=5,
                        help_text="How long nobody may acknowledge before the event `unacknowledged`.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(720),
                        ],
                    ),
                ),
                (
                    "from_time",
                    models.TimeField(
                        blank=True, help_text="In the site's zone. Leave both out for all day.", null=True
                    ),
                ),
                ("until_time", models.TimeField(blank=True, null=True)),
                ("server_url", models.CharField(max_length=300)),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        help_text="Whom it reaches. It then tells only of their sites, and of nothing while they are disabled.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "notification rule",
            },
        ),
        migrations.CreateModel(
            name="RuleSite",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "rule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="notifications.rule"
                    ),
                ),
                (
                    "site",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="cameras.site"),
                ),
            ],
            options={
                "verbose_name_plural": "notification rules",
            },
        ),
        migrations.AddField(
            model_name="rule",
            name="sites",
            field=models.ManyToManyField(
                blank=True, related_name="+", through="notifications.RuleSite", to="cameras.site"
            ),
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "key",
                    models.UUIDField(
                        default=uuid.uuid4, help_text="The same on every attempt, so a receiver can drop repeats."
                    ),
                ),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("raised", "Alarm raised"),
                            ("unacknowledged", "Nobody has acknowledged"),
                            ("confirmed", "Fire confirmed"),
                            ("rejected", "Alarm rejected"),
                            ("dispatched", "Crews dispatched"),
                            ("contained", "Fire contained"),
                            ("closed", "Incident closed"),
                            ("camera", "Camera fault or recovery"),
                            ("glow", "Glow at night"),
                            ("storage", "Storage is short"),
                            ("retracted", "Confirmation withdrawn"),
                            ("reopened", "Open again"),
                            ("test", "Test message"),
                        ],
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now, help_text="Of the next attempt.")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("sent", "Sent"),
                            ("failed", "Gave up"),
                            ("dropped", "No longer needed"),
                        ],
                        default="waiting",
                        max_length=8,
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("error", models.CharField(blank=True, max_length=300)),
                (
                    "alarm",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deliveries",
                        to="alarms.alarm",
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deliveries",
                        to="incidents.incident",
                    ),
                ),
                (
                    "notice",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deliveries",
                        to="health.notice",
                    ),
                ),
                (
                    "rule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="deliveries", to="notifications.rule"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "indexes": [models.Index(fields=["status", "due_at"], name="delivery_due")],
            },
        ),
        migrations.AddConstraint(
            model_name="rulesite",
            constraint=models.UniqueConstraint(fields=("rule", "site"), name="one_rule_site"),
        ),
    ]
