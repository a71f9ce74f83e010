"""A curator's answer to alarms, many at once."""

from typing import NamedTuple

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


class Seen(NamedTuple):
    """How an alarm stood when a curator looked at it."""

    verdict: int
    """The id of the standing one, or 0."""
    review: str
    """What it teaches once a curator has answered. Unsure and Agree change this, and not the verdict."""

    @classmethod
    def of(cls, alarm: Alarm, verdict: int) -> "Seen":
        return cls(verdict, alarm.lesson if alarm.is_reviewed else "")


class AnsweredMeanwhileError(ConflictError):
    def __init__(self, alarms: list[Alarm]) -> None:
        text = _("Someone else has answered %(alarms)s meanwhile, so nothing was changed. Look again.")
        super().__init__(text % {"alarms": ", ".join(map(str, alarms))})
        self.alarms = alarms


@alarms_lock()
def review(*, seen: dict[int, Seen | None], answer: str, user: User) -> None:
    """All or none. An alarm that has changed since it was `seen` stops it, unless it has this very answer."""
    alarms = user.scope.of(Alarm.objects.all()).in_bulk(list(seen))
    if unknown := seen.keys() - alarms.keys():
        raise InputError(_("There is no alarm %(number)s.") % {"number": min(unknown)})
    verdicts = {pk: alarm.standing_verdict for pk, alarm in alarms.items()}
    ids = {pk: verdict.pk if verdict else 0 for pk, verdict in verdicts.items()}
    due = [alarm for pk, alarm in alarms.items() if not _has_answer(alarm, answer, ids[pk], seen[pk])]
    if changed := [alarm for alarm in due if seen[alarm.pk] not in {None, Seen.of(alarm, ids[alarm.pk])}]:
        raise AnsweredMeanwhileError(changed)
    for alarm in due:
        pk, verdict = alarm.pk, verdicts[alarm.pk]
        if answer == Answer.UNSURE:
            alarm.lesson, alarm.is_reviewed = Lesson.UNSURE, True
            alarm.save(update_fields=["lesson", "is_reviewed"])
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


def _has_answer(alarm: Alarm, answer: str, verdict: int, seen: Seen | None) -> bool:
    if not alarm.is_reviewed or alarm.lesson == Lesson.UNSURE:
        return alarm.is_reviewed and answer == Answer.UNSURE
    if answer == Answer.AGREE:
        return not seen or seen.verdict == verdict
    return alarm.lesson == Lesson.SMOKE if answer == Answer.SMOKE else alarm.reason == answer
