import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import plumewatch.web.validators


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("cameras", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Connection",
            fields=[
                (
                    "camera",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="connection",
                        serialize=False,
                        to="cameras.camera",
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("upload", "It posts to the API"),
                            ("snapshot", "Snapshot URL"),
                            ("stream", "RTSP or MJPEG stream"),
                            ("onvif", "ONVIF patrol"),
                            ("ftp", "It uploads by FTP or FTPS"),
                            ("folder", "Watched folder"),
                            ("pyronear", "Pyronear station"),
                        ],
                        default="upload",
                        max_length=16,
                    ),
                ),
                ("sealed_url", models.TextField(blank=True)),
                ("shown_url", models.TextField(blank=True)),
                (
                    "username",
                    models.CharField(
                        blank=True,
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            )
                        ],
                    ),
                ),
                ("sealed_password", models.TextField(blank=True)),
                ("trust_certificate", models.BooleanField(default=False)),
                (
                    "interval_s",
                    models.FloatField(
                        default=30,
                        validators=[
                            plumewatch.web.validators.finite,
                            django.core.validators.MinValueValidator(0.5),
                            django.core.validators.MaxValueValidator(300),
                        ],
                    ),
                ),
                (
                    "presets",
                    models.CharField(
                        blank=True,
                        max_length=1000,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f]", "Control characters are not allowed.", inverse_match=True
                            )
                        ],
                    ),
                ),
                (
                    "settle_s",
                    models.FloatField(
                        default=5,
                        validators=[
                            plumewatch.web.validators.finite,
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(60),
                        ],
                    ),
                ),
                (
                    "series_frames",
                    models.FloatField(
                        default=8,
                        validators=[
                            plumewatch.web.validators.finite,
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(30),
                        ],
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0)),
                ("error", models.CharField(blank=True, max_length=300)),
                ("read_until_ns", models.BigIntegerField(null=True)),
                ("order", models.JSONField(null=True)),
                ("steered_until", models.DateTimeField(null=True)),
            ],
        ),
    ]
