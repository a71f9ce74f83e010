from tests.apps.notifications.outbox import rule  # noqa: F401
