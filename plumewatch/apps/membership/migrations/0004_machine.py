from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cluster", "0003_tag"),
    ]

    operations = [
        migrations.AddField(
            model_name="process",
            name="machine",
            field=models.CharField(db_default="", max_length=64),
        ),
        migrations.AddField(
            model_name="process",
            name="has_gpu",
            field=models.BooleanField(db_default=False),
        ),
    ]
