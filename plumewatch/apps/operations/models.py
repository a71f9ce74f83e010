from django.db import models


class Retention(models.Model):
    """There is one at most."""

    deletes_rejected = models.BooleanField(
        default=True, help_text="Whether the frames of rejected and quieted alarms are thinned, and deleted in time."
    )
    """False after an upgrade from a release that kept them for ever, until an admin agrees."""
    swept_to = models.PositiveBigIntegerField(default=0, editable=False)
    """The id of the last sequence that was looked at."""

    def __str__(self) -> str:
        return "Retention"

    @classmethod
    def current(cls) -> "Retention":
        return cls.objects.first() or cls(pk=1)
