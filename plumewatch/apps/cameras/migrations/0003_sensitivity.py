from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cameras", "0002_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="camera",
            name="sensitivity",
            field=models.SmallIntegerField(default=0, editable=False, help_text="From -2 to 2; see /sensitivity/."),
        ),
        migrations.AddField(
            model_name="view",
            name="moved_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="view",
            name="rejections",
            field=models.JSONField(default=list, editable=False),
        ),
    ]
