from datetime import datetime

from django.db.models import Q

from plumewatch.apps.accounts.models import User
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.cameras.models import View
from plumewatch.apps.frames.models import Sequence
from plumewatch.apps.frames.services import pause_retention
from plumewatch.core.database import alarms_lock


@alarms_lock()
def keep_sequence(*, view: View, starts_at: datetime, ends_at: datetime, user: User) -> tuple[Sequence, bool]:
    """The sequence, and whether it is new. One kept by hand that holds most of this time grows to hold it all."""
    pause_retention([view.pk])
    near = view.sequences.filter(starts_at__lt=ends_at, ends_at__gt=starts_at)
    for kept in near.filter(Q(alarms=None) | Q(starts_at=starts_at)).order_by("id"):
        shared = min(kept.ends_at, ends_at) - max(kept.starts_at, starts_at)
        first, last = min(kept.starts_at, starts_at), max(kept.ends_at, ends_at)
        if 2 * shared > ends_at - starts_at and last - first <= Sequence.LONGEST:
            kept.starts_at, kept.ends_at = first, last
            kept.save(update_fields=["starts_at", "ends_at"])
            return kept, False
    sequence = view.sequences.create(starts_at=starts_at, ends_at=ends_at)
    log_record(Action.ADDED, sequence, user)
    return sequence, True
