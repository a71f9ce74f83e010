import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("alarms", "0001_initial"),
        ("cameras", "0001_initial"),
        ("incidents", "0001_initial"),
        ("quieting", "0001_initial"),
        ("sequences", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Watch",
            fields=[
                (
                    "view",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="watch",
                        serialize=False,
                        to="cameras.view",
                    ),
                ),
                ("holder", models.UUIDField(null=True)),
                ("leased_until", models.DateTimeField(null=True)),
                ("turns", models.PositiveBigIntegerField(default=0)),
                ("timelines", models.JSONField(default=list)),
            ],
        ),
        migrations.AddField(
            model_name="alarm",
            name="acknowledged_by",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="alarm",
            name="frame",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="sequences.frame"
            ),
        ),
        migrations.AddField(
            model_name="alarm",
            name="incident",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="alarms", to="incidents.incident"
            ),
        ),
        migrations.AddField(
            model_name="alarm",
            name="quieted_by",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="alarms", to="quieting.quiet"
            ),
        ),
        migrations.AddField(
            model_name="alarm",
            name="sequence",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="alarms", to="sequences.sequence"
            ),
        ),
        migrations.AddField(
            model_name="alarm",
            name="view",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="alarms", to="cameras.view"
            ),
        ),
        migrations.AddField(
            model_name="detection",
            name="alarm",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="detections", to="alarms.alarm"
            ),
        ),
        migrations.AddField(
            model_name="detection",
            name="frame",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="detections", to="sequences.frame"
            ),
        ),
        migrations.AddField(
            model_name="verdict",
            name="alarm",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="verdicts", to="alarms.alarm"
            ),
        ),
        migrations.AddField(
            model_name="verdict",
            name="reviewed_by",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="verdict",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="verdicts", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddIndex(
            model_name="alarm",
            index=models.Index(fields=["view", "track"], name="alarm_by_track"),
        ),
        migrations.AddIndex(
            model_name="alarm",
            index=models.Index(fields=["state", "raised_at"], name="alarm_by_state"),
        ),
        migrations.AddIndex(
            model_name="alarm",
            index=models.Index(fields=["is_reviewed", "view"], name="alarm_by_review"),
        ),
        migrations.AddIndex(
            model_name="alarm",
            index=models.Index(fields=["lesson", "sequence"], name="alarm_by_lesson"),
        ),
        migrations.AddIndex(
            model_name="alarm",
            index=models.Index(fields=["raised_at", "state", "reason", "response_s", "view"], name="alarm_by_time"),
        ),
    ]
