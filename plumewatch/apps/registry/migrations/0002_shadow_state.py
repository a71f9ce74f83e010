import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("registry", "0001_initial")]

    operations = [
        migrations.RenameModel("ShadowWatch", "ShadowState"),
        migrations.AlterField(
            model_name="shadowstate",
            name="model",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="shadow_states", to="registry.storedmodel"
            ),
        ),
    ]
