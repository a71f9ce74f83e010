"""The Celery application. `celery -A plumewatch.platform inspect active` finds it here."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "plumewatch.platform.settings")

# Its fix-up for Django would close the database connection after every task.
app = Celery("plumewatch", fixups=set())
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
