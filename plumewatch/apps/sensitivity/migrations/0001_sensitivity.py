import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("alarms", "0002_initial"),
        ("cameras", "0003_sensitivity"),
    ]

    operations = [
        migrations.CreateModel(
            name="Suspect",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("first_seen_at", models.DateTimeField()),
                ("number", models.PositiveIntegerField()),
                ("rings_from", models.SmallIntegerField()),
                ("noted_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "alarm",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="alarms.alarm"
                    ),
                ),
                (
                    "view",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="cameras.view"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("view", "first_seen_at", "number"), name="suspect_once")
                ],
            },
        ),
    ]
