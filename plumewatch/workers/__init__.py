"""What runs outside a request: Celery's tasks, the camera sources, and the demo's cameras."""
