import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("alarms", "0001_initial"),
        ("incidents", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("raised", "Raised"),
                            ("rang_again", "Rings again"),
                            ("quieted", "Quieted"),
                            ("acknowledged", "Acknowledged"),
                            ("confirmed", "Confirmed"),
                            ("rejected", "Rejected"),
                            ("reviewed", "Reviewed"),
                            ("undone", "Undone"),
                            ("source_marked", "Source marked"),
                            ("reported", "Fire reported"),
                            ("placed", "Placed"),
                            ("merged", "Took in"),
                            ("split", "Split"),
                            ("state", "State changed"),
                            ("owner", "Owner changed"),
                            ("reference", "Dispatch reference"),
                            ("note", "Note"),
                            ("notified", "Message sent"),
                            ("notice", "Notice"),
                            ("steered", "Camera steered"),
                            ("added", "Added"),
                            ("changed", "Changed"),
                            ("removed", "Removed"),
                        ],
                        max_length=16,
                    ),
                ),
                ("detail", models.TextField(blank=True)),
                (
                    "alarm",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="entries",
                        to="alarms.alarm",
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="entries",
                        to="incidents.incident",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        help_text="Null for Plumewatch itself.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "entries",
            },
        ),
    ]
