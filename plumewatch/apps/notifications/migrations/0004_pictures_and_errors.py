import re
from typing import Any

from django.db import migrations


def keep_pictures_in_bodies(apps: Any, schema_editor: Any) -> None:
    """Receivers of the rules that exist read the picture from the body."""
    rules = apps.get_model("notifications", "Rule").objects.using(schema_editor.connection.alias)
    rules.exclude(channel="apprise").update(embeds_picture=True)


def reword_errors(apps: Any, schema_editor: Any) -> None:
    """Errors were stored in a library's words, which may hold a topic or a token. Only a status is kept."""
    deliveries = apps.get_model("notifications", "Delivery").objects.using(schema_editor.connection.alias)
    failed = deliveries.exclude(error="")
    for error in set(failed.values_list("error", flat=True)):
        status = re.search(r"(?:\berror=|^The receiver answered )(\d{3})\b", error)
        reworded = f"The receiver answered {status[1]}." if status else "The message could not be delivered."
        failed.filter(error=error).update(error=reworded)


class Migration(migrations.Migration):
    dependencies = [("notifications", "0003_webhooks_and_feed")]

    operations = [migrations.RunPython(keep_pictures_in_bodies), migrations.RunPython(reword_errors)]
