from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("notifications", "0001_initial")]

    operations = [
        migrations.RenameField("rule", "sealed_address", "encrypted_address"),
        migrations.RenameField("rule", "sealed_secret", "encrypted_secret"),
        migrations.AddField(
            model_name="delivery",
            name="holder",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="delivery",
            name="leased_until",
            field=models.DateTimeField(null=True),
        ),
    ]
