import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Layer",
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
                ("colour", models.CharField(default="#2f7de1", max_length=7)),
                ("count", models.PositiveIntegerField()),
                ("geojson", models.TextField()),
            ],
            options={
                "verbose_name": "map layer",
            },
        ),
        migrations.CreateModel(
            name="TerrainFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("file", models.CharField(max_length=200)),
                ("west", models.FloatField()),
                ("south", models.FloatField()),
                ("east", models.FloatField()),
                ("north", models.FloatField()),
                ("cell_m", models.FloatField()),
            ],
            options={
                "verbose_name": "terrain file",
            },
        ),
    ]
