from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("alarms", "0006_near_alarms")]

    operations = [
        migrations.AddField(
            "alarm",
            "is_old",
            models.BooleanField(default=False, help_text="Whether `frame` was over 30 minutes old when searched."),
        )
    ]
