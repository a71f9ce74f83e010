"""Settings, URLs, and the ASGI and Celery applications. It alone knows every app."""

# So that every process has it as the current one before it queues a task.
import plumewatch.platform.celery  # noqa: F401
