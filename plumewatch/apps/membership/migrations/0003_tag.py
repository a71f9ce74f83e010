from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cluster", "0002_cannot_store"),
    ]

    operations = [
        migrations.AddField(
            model_name="process",
            name="tag",
            field=models.CharField(db_default="", max_length=16),
        ),
    ]
