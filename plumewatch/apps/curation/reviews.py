"""A curator's answer to alarms, many at once."""

from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.models import Alarm, Decision, Reason
from plumewatch.apps.alarms.services import give_verdict
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.core.database import alarms_lock
from plumewatch.core.errors import ConflictError, InputError
from plumewatch.vision.labels.frame_labels import Lesson


class Answer(models.TextChoices):
    AGREE = "agree", gettext_lazy("Agree")
    SMOKE = "smoke", gettext_lazy("Smoke")
    UNSURE = "unsure", gettext_lazy("Unsure")


ANSWERS = [*Answer.choices, *Reason.choices]


@alarms_lock()
def review(*, seen: dict[int, int | None], answer: str, user: User) -> None:
    """All or none. `seen` gives for each alarm the id of the verdict that the curator saw: 0 for none, None for any."""
    alarms = user.scope.of(Alarm.objects.all()).in_bulk(list(seen))
    if unknown := seen.keys() - alarms.keys():
        raise InputError(_("There is no alarm %(number)s.") % {"number": min(unknown)})
    for pk, alarm in alarms.items():
        verdict = alarm.standing_verdict
        if seen[pk] not in {None, verdict.pk if verdict else 0}:
            raise ConflictError(_("%(alarm)s has a new verdict. Look at it again.") % {"alarm": alarm})
        if answer == Answer.UNSURE:
            Alarm.objects.filter(pk=pk).update(lesson=Lesson.UNSURE, is_reviewed=True)
            log(Action.REVIEWED, Answer.UNSURE.label, user=user, alarm=alarm)
            continue
        if answer != Answer.AGREE:
            decision, reason = (Decision.CONFIRMED, "") if answer == Answer.SMOKE else (Decision.REJECTED, answer)
            # A known burn is smoke already, and confirming it would call it a wildfire.
            if not (answer == Answer.SMOKE and alarm.reason == Reason.KNOWN_BURN):
                verdict = give_verdict(alarm_id=pk, user=user, decision=decision, reason=reason, overturn=True)
        if not verdict:
            raise InputError(_("%(alarm)s has no verdict to agree with.") % {"alarm": alarm})
        verdict.reviewed_by = user
        verdict.save(update_fields=["reviewed_by"])
        alarm.learn_from(verdict)
        alarm.save(update_fields=["lesson", "is_reviewed"])
        log(Action.REVIEWED, verdict.get_reason_display() or verdict.get_decision_display(), user=user, alarm=alarm)
