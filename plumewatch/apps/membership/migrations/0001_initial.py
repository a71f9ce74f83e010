import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Process",
            fields=[
                ("name", models.CharField(max_length=100, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("up", "All in one"),
                            ("web", "Web"),
                            ("worker", "Worker"),
                            ("scheduler", "Scheduler"),
                            ("sources", "Camera sources"),
                        ],
                        max_length=16,
                    ),
                ),
                ("duties", models.JSONField()),
                ("threads", models.PositiveSmallIntegerField(default=1)),
                ("version", models.CharField(max_length=32)),
                ("key_mark", models.CharField(max_length=16)),
                ("started_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("seen_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("clock", models.DateTimeField()),
                ("fault", models.TextField(blank=True)),
                ("metrics", models.TextField(blank=True)),
            ],
            options={
                "verbose_name_plural": "processes",
            },
        ),
    ]
