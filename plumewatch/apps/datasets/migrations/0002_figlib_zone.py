"""Sites that an import of FIgLib made were given UTC, though its cameras are in California."""

from typing import Any

from django.db import migrations


def move_to_california(apps: Any, schema_editor: Any) -> None:
    imported = apps.get_model("sequences", "Sequence").objects.filter(
        name__regex=r"^\d{8}[_-].+[_-]\w+-[nsew]{1,2}(-|$)"
    )
    sites = apps.get_model("cameras", "Site").objects.filter(timezone="UTC", latitude=None)
    sites.filter(pk__in=imported.values("view__camera__site")).update(timezone="America/Los_Angeles")


class Migration(migrations.Migration):
    dependencies = [("datasets", "0001_initial")]

    operations = [migrations.RunPython(move_to_california, migrations.RunPython.noop)]
