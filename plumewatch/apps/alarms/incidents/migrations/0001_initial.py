import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Incident",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("suspected", "Suspected"),
                            ("confirmed", "Confirmed"),
                            ("dispatched", "Dispatched"),
                            ("contained", "Contained"),
                            ("closed", "Closed"),
                            ("dismissed", "No fire"),
                            ("merged", "Merged"),
                        ],
                        db_index=True,
                        default="suspected",
                        max_length=16,
                    ),
                ),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "reference",
                    models.CharField(
                        blank=True,
                        help_text="The dispatch system's.",
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            )
                        ],
                    ),
                ),
                (
                    "is_reported",
                    models.BooleanField(default=False, help_text="Phoned in, so it stands without any alarm."),
                ),
                ("is_arranged", models.BooleanField(default=False, help_text="A person has merged or split it.")),
                (
                    "method",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("crossed", "Crossed bearings"),
                            ("terrain", "One mast and the terrain"),
                            ("pinned", "Pinned by hand"),
                        ],
                        help_text="Empty if it has no position.",
                        max_length=16,
                    ),
                ),
                ("latitude", models.FloatField(null=True)),
                ("longitude", models.FloatField(null=True)),
                ("major_m", models.FloatField(help_text="The longer half-axis of the 95% error ellipse.", null=True)),
                ("minor_m", models.FloatField(null=True)),
                ("heading", models.FloatField(help_text="Of the longer axis.", null=True)),
                (
                    "merged_into",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="absorbed",
                        to="incidents.incident",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
    ]
