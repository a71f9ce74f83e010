"""The Celery application. `celery -A plumewatch.platform inspect active` finds it here."""

import os

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "plumewatch.platform.settings")

# Its fix-up for Django would close the database connection after every task.
app = Celery("plumewatch", fixups=set())
app.config_from_object("django.conf:settings", namespace="CELERY")
# RedBeat does not look for its settings in a namespace.
app.add_defaults(lambda: {"redbeat_redis_url": settings.REDIS_URL, "redbeat_redis_options": settings.REDIS_TIMEOUTS})
app.set_default()
