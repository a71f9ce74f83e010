import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.db import migrations, models

import plumewatch.web.validators


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Site",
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
                (
                    "latitude",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            plumewatch.web.validators.finite,
                            django.core.validators.MinValueValidator(-90),
                            django.core.validators.MaxValueValidator(90),
                        ],
                    ),
                ),
                (
                    "longitude",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            plumewatch.web.validators.finite,
                            django.core.validators.MinValueValidator(-180),
                            django.core.validators.MaxValueValidator(180),
                        ],
                    ),
                ),
                (
                    "elevation_m",
                    models.FloatField(
                        blank=True,
                        help_text="Of the cameras, above sea level.",
                        null=True,
                        validators=[
                            plumewatch.web.validators.finite,
                            django.core.validators.MinValueValidator(-500),
                            django.core.validators.MaxValueValidator(9000),
                        ],
                    ),
                ),
                (
                    "timezone",
                    models.CharField(
                        default="UTC",
                        help_text="The zone of capture times that name none.",
                        max_length=64,
                        validators=[plumewatch.web.validators.known_zone],
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("name"),
                        name="site_name",
                        violation_error_message="That name is taken.",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Camera",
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
                (
                    "azimuth",
                    models.FloatField(
                        blank=True,
                        help_text="Where a fixed camera points, from true north.",
                        null=True,
                        validators=[
                            plumewatch.web.validators.finite,
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(360),
                        ],
                    ),
                ),
                (
                    "fov",
                    models.FloatField(
                        blank=True,
                        help_text="The horizontal field of view, in degrees.",
                        null=True,
                        validators=[
                            plumewatch.web.validators.finite,
                            django.core.validators.MinValueValidator(0.1),
                            django.core.validators.MaxValueValidator(179),
                        ],
                    ),
                ),
                (
                    "footage",
                    models.CharField(
                        choices=[("live", "Live"), ("simulated", "Simulated"), ("replayed", "Replayed")],
                        default="live",
                        max_length=16,
                    ),
                ),
                (
                    "patrols_itself",
                    models.BooleanField(default=False, help_text="Frames with no preset are sorted by what they show."),
                ),
                ("added_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("told_severity", models.PositiveSmallIntegerField(default=0, editable=False)),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="cameras", to="cameras.site"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="View",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "preset",
                    models.CharField(
                        blank=True,
                        help_text="Empty for a fixed camera.",
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            )
                        ],
                    ),
                ),
                (
                    "azimuth",
                    models.FloatField(
                        blank=True,
                        help_text="Overrides the camera's.",
                        null=True,
                        validators=[
                            plumewatch.web.validators.finite,
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(360),
                        ],
                    ),
                ),
                (
                    "fov",
                    models.FloatField(
                        blank=True,
                        help_text="Overrides the camera's.",
                        null=True,
                        validators=[
                            plumewatch.web.validators.finite,
                            django.core.validators.MinValueValidator(0.1),
                            django.core.validators.MaxValueValidator(179),
                        ],
                    ),
                ),
                (
                    "tilt",
                    models.FloatField(
                        blank=True,
                        help_text="Positive upwards.",
                        null=True,
                        validators=[
                            plumewatch.web.validators.finite,
                            django.core.validators.MinValueValidator(-80),
                            django.core.validators.MaxValueValidator(80),
                        ],
                    ),
                ),
                (
                    "roll",
                    models.FloatField(
                        default=0,
                        help_text="Positive when the right side dips.",
                        validators=[
                            plumewatch.web.validators.finite,
                            django.core.validators.MinValueValidator(-45),
                            django.core.validators.MaxValueValidator(45),
                        ],
                    ),
                ),
                (
                    "pose_error",
                    models.FloatField(
                        blank=True,
                        help_text="In degrees; null if never calibrated.",
                        null=True,
                        validators=[
                            plumewatch.web.validators.finite,
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(45),
                        ],
                    ),
                ),
                ("landmarks", models.JSONField(default=list, editable=False)),
                ("fresh_starts", models.PositiveBigIntegerField(default=0, editable=False)),
                ("skipped_frames", models.PositiveBigIntegerField(default=0, editable=False)),
                ("skipped_lately", models.PositiveBigIntegerField(default=0, editable=False)),
                ("skipped_at", models.DateTimeField(editable=False, null=True)),
                ("stored_bytes", models.BigIntegerField(default=0, editable=False)),
                ("scene", models.BinaryField(null=True)),
                ("is_imported", models.BooleanField(default=False, editable=False)),
                (
                    "is_watched",
                    models.BooleanField(default=True, help_text="False retires it from health, until its next frame."),
                ),
                (
                    "health",
                    models.CharField(
                        choices=[
                            ("ok", "OK"),
                            ("late", "Late"),
                            ("offline", "Offline"),
                            ("frozen", "Frozen"),
                            ("stuck", "Stuck"),
                            ("covered", "Covered"),
                            ("blurred", "Blurred"),
                            ("moved", "Moved"),
                        ],
                        default="ok",
                        editable=False,
                        max_length=8,
                    ),
                ),
                ("health_since", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "heard_at",
                    models.DateTimeField(editable=False, help_text="The last picture, repeat or heartbeat.", null=True),
                ),
                ("changed_at", models.DateTimeField(editable=False, null=True)),
                ("content_key", models.CharField(blank=True, editable=False, max_length=16)),
                ("pace_s", models.FloatField(default=0, editable=False)),
                ("picture_fault", models.CharField(blank=True, editable=False, max_length=8)),
                ("looks_like", models.CharField(blank=True, editable=False, max_length=8)),
                ("is_night", models.BooleanField(default=False, editable=False)),
                (
                    "camera",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="views", to="cameras.camera"
                    ),
                ),
            ],
        ),
    ]
