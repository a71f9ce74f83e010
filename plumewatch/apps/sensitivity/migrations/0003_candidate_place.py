from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("sensitivity", "0002_candidate"),
    ]

    operations = [
        migrations.AddField(
            model_name="candidate",
            name="box",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="candidate",
            name="is_quieted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="candidate",
            name="last_seen_at",
            field=models.DateTimeField(null=True),
        ),
    ]
