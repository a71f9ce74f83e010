from django.db import migrations


class Migration(migrations.Migration):
    """Hands the table, with each view's tracks, to the detection app."""

    dependencies = [("alarms", "0003_precedents")]

    operations = [
        migrations.RemoveField("watch", "turns"),
        migrations.SeparateDatabaseAndState(
            database_operations=[migrations.AlterModelTable("watch", "detection_viewlease")],
            state_operations=[migrations.DeleteModel("Watch")],
        ),
    ]
