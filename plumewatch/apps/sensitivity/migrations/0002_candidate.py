from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("sensitivity", "0001_sensitivity")]

    operations = [
        migrations.RenameModel("Suspect", "Candidate"),
    ]
