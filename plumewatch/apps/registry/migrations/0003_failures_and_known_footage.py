import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cameras", "0005_archived"),
        ("registry", "0002_shadow_state"),
    ]

    operations = [
        migrations.AddField(
            model_name="comparison",
            name="known_footage",
            field=models.JSONField(
                default=list, help_text="Sequences left out because one of the two trained on their pictures."
            ),
        ),
        migrations.CreateModel(
            name="Failure",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cause", models.CharField(max_length=300)),
                ("failed_at", models.DateTimeField()),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="registry.storedmodel"
                    ),
                ),
                (
                    "view",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="cameras.view"
                    ),
                ),
            ],
        ),
    ]
