from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("alarms", "0004_view_lease"), ("cameras", "0004_precedents")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    "ViewLease",
                    [
                        (
                            "view",
                            models.OneToOneField(
                                "cameras.View", models.CASCADE, primary_key=True, related_name="lease", serialize=False
                            ),
                        ),
                        ("holder", models.UUIDField(null=True)),
                        ("leased_until", models.DateTimeField(null=True)),
                        ("timelines", models.JSONField(default=list)),
                    ],
                )
            ]
        ),
        migrations.AddField("viewlease", "taken_at", models.DateTimeField(null=True)),
    ]
