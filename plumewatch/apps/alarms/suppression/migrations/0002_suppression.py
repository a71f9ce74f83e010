import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alarms", "0003_precedents"),
        ("alarms", "0004_view_lease"),
        ("cameras", "0004_precedents"),
        ("quieting", "0001_initial"),
    ]

    operations = [
        migrations.RenameModel("Quiet", "Suppression"),
        migrations.AlterModelOptions(
            name="suppression",
            options={"verbose_name": "suppression"},
        ),
        migrations.AlterField(
            model_name="suppression",
            name="alarm",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="suppressions", to="alarms.alarm"
            ),
        ),
        migrations.AlterField(
            model_name="suppression",
            name="view",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="suppressions", to="cameras.view"
            ),
        ),
    ]
