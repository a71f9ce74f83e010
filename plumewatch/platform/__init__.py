"""Settings, URLs, the ASGI and Celery applications, and what every app builds on."""
