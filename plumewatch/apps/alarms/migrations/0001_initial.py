import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Alarm",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("x0", models.FloatField()),
                ("y0", models.FloatField()),
                ("x1", models.FloatField()),
                ("y1", models.FloatField()),
                ("track", models.PositiveIntegerField(null=True)),
                (
                    "model",
                    models.CharField(
                        blank=True, help_text="The model that raised it; empty if a person did.", max_length=100
                    ),
                ),
                ("score", models.FloatField(help_text="Its best so far.", null=True)),
                (
                    "raised_at",
                    models.DateTimeField(default=django.utils.timezone.now, help_text="By the server's clock."),
                ),
                ("rang_at", models.DateTimeField(null=True)),
                ("first_seen_at", models.DateTimeField(help_text="The capture time of the first sign of it.")),
                ("opened_at", models.DateTimeField(help_text="The capture time of the frame that opened it.")),
                ("last_seen_at", models.DateTimeField(db_index=True, help_text="The capture time of `frame`.")),
                (
                    "heard_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, help_text="When `frame` arrived."
                    ),
                ),
                ("source_x", models.FloatField(help_text="Where the plume rises from, in 0..1 across the frame.")),
                ("source_y", models.FloatField()),
                (
                    "bearing",
                    models.FloatField(help_text="Of the plume's source, in degrees from true north.", null=True),
                ),
                ("bearing_error", models.FloatField(help_text="One standard deviation, in degrees.", null=True)),
                (
                    "misaim",
                    models.CharField(
                        blank=True, help_text="`stuck` or `moved` if the bearing is unreliable.", max_length=8
                    ),
                ),
                ("elevation", models.FloatField(null=True)),
                ("range_m", models.FloatField(help_text="To where the line of sight meets the terrain.", null=True)),
                ("range_error_m", models.FloatField(default=0)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Needs a verdict"),
                            ("confirmed", "Confirmed"),
                            ("rejected", "Rejected"),
                            ("quieted", "Quieted"),
                        ],
                        default="open",
                        max_length=16,
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("cloud", "Cloud"),
                            ("fog", "Fog"),
                            ("dust", "Dust"),
                            ("glare", "Glare"),
                            ("industry", "Industry"),
                            ("known_burn", "Known burn"),
                            ("other", "Other"),
                        ],
                        help_text="Of the standing rejection.",
                        max_length=16,
                    ),
                ),
                ("acknowledged_at", models.DateTimeField(null=True)),
                (
                    "response_s",
                    models.FloatField(help_text="From being raised to being acknowledged or answered.", null=True),
                ),
                (
                    "lesson",
                    models.CharField(
                        blank=True, help_text="For training: `smoke`, `negative` or `unsure`.", max_length=8
                    ),
                ),
                ("is_reviewed", models.BooleanField(default=False, help_text="By a curator.")),
                (
                    "gave_way",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("ended", "It was quiet, but that has ended"),
                            ("grew", "It was quiet, but the plume has grown"),
                            ("further_mast", "It was quiet, but another mast sees it"),
                        ],
                        help_text="Why it is not quiet.",
                        max_length=16,
                    ),
                ),
                ("largest_area", models.FloatField(default=0)),
                ("base_area", models.FloatField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Detection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("x0", models.FloatField()),
                ("y0", models.FloatField()),
                ("x1", models.FloatField()),
                ("y1", models.FloatField()),
                ("score", models.FloatField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "decision",
                    models.CharField(choices=[("confirmed", "Confirmed"), ("rejected", "Rejected")], max_length=16),
                ),
                (
                    "reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("cloud", "Cloud"),
                            ("fog", "Fog"),
                            ("dust", "Dust"),
                            ("glare", "Glare"),
                            ("industry", "Industry"),
                            ("known_burn", "Known burn"),
                            ("other", "Other"),
                        ],
                        help_text="For a rejection.",
                        max_length=16,
                    ),
                ),
                ("given_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("undone_at", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
    ]
