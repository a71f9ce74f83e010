"""Arrays in, frozen dataclasses out. Nothing here knows of Django, Celery or torch."""
