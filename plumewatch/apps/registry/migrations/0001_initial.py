import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import plumewatch.web.validators


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("cameras", "0002_initial"),
        ("datasets", "0001_initial"),
        ("sequences", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Schedule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "every_days",
                    models.PositiveSmallIntegerField(
                        default=0,
                        help_text="0 for never.",
                        validators=[
                            plumewatch.web.validators.finite,
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(365),
                        ],
                    ),
                ),
                (
                    "promotes",
                    models.BooleanField(default=False, help_text="If it loses no held-out fire, and is no noisier."),
                ),
                ("last_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
            ],
        ),
        migrations.CreateModel(
            name="StoredModel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(max_length=32, unique=True)),
                ("facts", models.JSONField(help_text="Its manifest: licence, threshold, training sites and settings.")),
                (
                    "provenance",
                    models.CharField(
                        choices=[
                            ("starting", "Installed"),
                            ("imported", "Imported"),
                            ("trained", "Trained"),
                            ("tuned", "Fine-tuned"),
                        ],
                        max_length=8,
                    ),
                ),
                ("curves", models.JSONField(default=dict)),
                ("shadow_since", models.DateTimeField(help_text="Set while it runs in shadow.", null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("lineage", models.ManyToManyField(related_name="descendants", to="datasets.version")),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="registry.storedmodel",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="models",
                        to="datasets.version",
                    ),
                ),
            ],
            options={
                "verbose_name": "model",
            },
        ),
        migrations.CreateModel(
            name="ShadowWatch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("timelines", models.JSONField(default=list)),
                ("frames", models.PositiveBigIntegerField(default=0)),
                (
                    "view",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="cameras.view"),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shadow_watches",
                        to="registry.storedmodel",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ShadowAlarm",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("x0", models.FloatField()),
                ("y0", models.FloatField()),
                ("x1", models.FloatField()),
                ("y1", models.FloatField()),
                ("score", models.FloatField()),
                (
                    "frame",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sequences.frame"
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shadow_alarms",
                        to="registry.storedmodel",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Deployment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_for_all", models.BooleanField()),
                (
                    "overruled",
                    models.TextField(blank=True, help_text="The doubt that a person chose to promote it against."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("rolled_back_at", models.DateTimeField(null=True)),
                ("cameras", models.ManyToManyField(related_name="+", to="cameras.camera")),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deployments",
                        to="registry.storedmodel",
                    ),
                ),
            ],
            options={
                "verbose_name": "promotion",
            },
        ),
        migrations.CreateModel(
            name="Comparison",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("figures", models.JSONField(help_text="Null if no labelled sequence was new to both.", null=True)),
                ("clips", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "version",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="datasets.version"
                    ),
                ),
                (
                    "candidate",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="comparisons",
                        to="registry.storedmodel",
                    ),
                ),
                (
                    "live",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="registry.storedmodel"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="storedmodel",
            constraint=models.UniqueConstraint(django.db.models.functions.text.Lower("name"), name="model_name"),
        ),
        migrations.AddConstraint(
            model_name="shadowwatch",
            constraint=models.UniqueConstraint(fields=("model", "view"), name="one_shadow_watch"),
        ),
    ]
