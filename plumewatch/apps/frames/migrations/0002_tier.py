from django.db import migrations, models


class Migration(migrations.Migration):
    """The index follows its column, and need not be built again."""

    dependencies = [("sequences", "0001_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            database_operations=[migrations.RenameField("frame", "shelf", "tier")],
            state_operations=[
                migrations.RemoveIndex("frame", "frame_by_age"),
                migrations.RenameField("frame", "shelf", "tier"),
                migrations.AddIndex("frame", models.Index(fields=["tier", "received_at"], name="frame_by_age")),
            ],
        ),
        migrations.AlterField(
            model_name="frame",
            name="status",
            field=models.CharField(
                choices=[
                    ("pending", "Pending"),
                    ("judged", "Searched"),
                    ("skipped", "Skipped"),
                    ("failed", "Failed"),
                    ("night", "Night"),
                ],
                default="pending",
                max_length=8,
            ),
        ),
    ]
