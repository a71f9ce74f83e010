"""The first release promised never to delete an alarm's frames, so an installation that it made keeps them all."""

import logging
from typing import Any

from django.db import migrations

logger = logging.getLogger(__name__)


def keep_until_agreed(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    if apps.get_model("cameras", "Camera")._base_manager.using(database).exists():
        apps.get_model("operations", "Retention").objects.using(database).create(pk=1, deletes_rejected=False)
        logger.warning("Rejected alarms' frames are still kept for ever. `plumewatch retention` can change that.")


class Migration(migrations.Migration):
    dependencies = [("operations", "0001_retention"), ("cameras", "0001_initial")]

    operations = [migrations.RunPython(keep_until_agreed, migrations.RunPython.noop)]
