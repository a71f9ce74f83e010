import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("cameras", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Frame",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("captured_at", models.DateTimeField()),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "series",
                    models.PositiveIntegerField(
                        help_text="Which stop of a patrol; null for a fixed camera.", null=True
                    ),
                ),
                ("repeat_key", models.CharField(max_length=32)),
                ("digest", models.CharField(db_index=True, max_length=32)),
                ("file", models.CharField(max_length=200)),
                ("width", models.PositiveIntegerField()),
                ("height", models.PositiveIntegerField()),
                ("size", models.PositiveIntegerField(default=0)),
                (
                    "shelf",
                    models.CharField(
                        choices=[("recent", "Recent"), ("hourly", "Hourly"), ("held", "Held")],
                        default="recent",
                        max_length=8,
                    ),
                ),
                ("reported", models.JSONField(null=True)),
                ("is_spoilt", models.BooleanField(default=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("judged", "Judged"),
                            ("skipped", "Skipped"),
                            ("failed", "Failed"),
                            ("night", "Night"),
                        ],
                        default="pending",
                        max_length=8,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("score", models.FloatField(null=True)),
                ("smoke", models.BooleanField(null=True)),
                ("heat", models.BinaryField(null=True)),
                (
                    "view",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="frames",
                        to="cameras.view",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["view", "captured_at"], name="frame_by_time"),
                    models.Index(fields=["view", "id"], name="frame_by_arrival"),
                    models.Index(fields=["shelf", "received_at"], name="frame_by_age"),
                    models.Index(fields=["captured_at"], name="frame_by_capture"),
                    models.Index(condition=models.Q(("smoke", True)), fields=["id"], name="frame_with_smoke"),
                    models.Index(
                        condition=models.Q(("status", "pending")), fields=["id"], name="frame_pending_by_arrival"
                    ),
                    models.Index(
                        condition=models.Q(("status__in", ["failed", "skipped"])),
                        fields=["status", "id"],
                        name="frame_unjudged",
                    ),
                    models.Index(
                        condition=models.Q(("status", "pending")), fields=["view", "captured_at"], name="frame_pending"
                    ),
                ],
                "constraints": [models.UniqueConstraint(fields=("view", "repeat_key"), name="frame_stored_once")],
            },
        ),
        migrations.CreateModel(
            name="Sequence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(blank=True, db_index=True, help_text="Of an imported one.", max_length=120)),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField()),
                (
                    "view",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sequences",
                        to="cameras.view",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["view", "ends_at"], name="sequence_by_time")],
            },
        ),
    ]
