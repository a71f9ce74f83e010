import django.db.models.deletion
import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("cameras", "0001_initial"),
        ("sequences", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="view",
            name="latest_frame",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="sequences.frame",
            ),
        ),
        migrations.AddConstraint(
            model_name="camera",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"),
                condition=models.Q(("footage", "imported"), _negated=True),
                name="camera_name",
                violation_error_message="That name is taken.",
            ),
        ),
        migrations.AddConstraint(
            model_name="view",
            constraint=models.UniqueConstraint(fields=("camera", "preset"), name="view_preset"),
        ),
    ]
