from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("sources", "0001_initial")]

    operations = [
        migrations.RenameField("connection", "sealed_url", "encrypted_url"),
        migrations.RenameField("connection", "sealed_password", "encrypted_password"),
    ]
