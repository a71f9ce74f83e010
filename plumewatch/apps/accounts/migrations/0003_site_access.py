import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_initial")]

    operations = [
        migrations.RenameModel("Posting", "SiteAccess"),
        migrations.AlterField(
            model_name="siteaccess",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="site_access", to=settings.AUTH_USER_MODEL
            ),
        ),
    ]
