"""A person's decision on an alarm."""

from django.db import transaction
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.events import announce
from plumewatch.apps.alarms.models import Alarm, Decision, Verdict
from plumewatch.platform.errors import ConflictError, NotAllowedError
from plumewatch.vision.errors import InputError


@transaction.atomic
def give_verdict(*, alarm_id: int, user: User, decision: str, reason: str = "", overturn: bool = False) -> Verdict:
    """Without `overturn`, a verdict never replaces a different one, which its giver may not have seen."""
    if reason and decision != Decision.REJECTED:
        raise InputError(_("Only a rejection has a reason."))
    alarm = Alarm.objects.select_for_update().get(pk=alarm_id)
    standing = alarm.verdicts.last()
    if standing and standing.decision == decision and not (overturn and standing.reason != reason):
        return standing
    if standing and not overturn:
        raise ConflictError(
            _("%(user)s has already answered this alarm: %(decision)s.")
            % {"user": standing.user, "decision": standing.get_decision_display()}
        )
    if standing and not may_overturn(user, standing):
        raise NotAllowedError(_("Only a curator or an admin may overturn someone else's verdict."))
    verdict = alarm.verdicts.create(
        user=user, decision=decision, reason=reason, seen_until=alarm.last_seen_at, seen_area=alarm.largest_area
    )
    alarm.state = decision
    alarm.save(update_fields=["state"])
    announce(alarm, "answered")
    return verdict


def may_overturn(user: User, verdict: Verdict) -> bool:
    return user.may_curate or verdict.user_id == user.pk
