"""What runs outside a request: Celery tasks, the sweep, and the demo's cameras."""
