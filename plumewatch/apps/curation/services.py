"""Saves a sequence's labels, never over a change that the saver has not seen."""

from dataclasses import replace
from datetime import timedelta
from typing import TypeVar

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.curation.models import Labelling
from plumewatch.apps.frames.models import Sequence
from plumewatch.core.errors import ConflictError, InputError
from plumewatch.vision.labels.frame_labels import Lesson
from plumewatch.vision.labels.records import Origin
from plumewatch.vision.labels.sheets import SHEET, Key, Sheet, Stretch

LOGGED_EVERY = timedelta(hours=1)
Label = TypeVar("Label", Key, Stretch)


@transaction.atomic
def save_sheet(*, sequence: Sequence, sheet: Sheet, revision: int, user: User) -> None:
    labelling = locked(sequence)
    lessons = dict(sequence.alarms.values_list("pk", "lesson"))
    if strays := {plume.alarm for plume in sheet.plumes} - {None, *lessons}:
        raise InputError(_("Alarm %(number)s is not in this sequence.") % {"number": strays.pop()})
    stored, sent = labelling.sheet, {plume.alarm for plume in sheet.plumes}
    # An overturned alarm's plume is out of sight, and comes back with its verdict.
    unseen = [
        one for one in stored.plumes if one.alarm and one.alarm not in sent and lessons[one.alarm] != Lesson.SMOKE
    ]
    drawn = [
        replace(plume, keys=tuple(_signed(key, user) for key in plume.keys))
        for plume in sheet.plumes
        if not plume.is_draft
    ]
    sheet = Sheet((*drawn, *unseen), tuple(_signed(one, user) for one in sheet.stretches), sheet.fire.strip())
    if sheet == stored:
        return
    if revision != labelling.revision:
        raise ConflictError(_("%(user)s has changed these labels meanwhile.") % {"user": author_of(labelling)})
    store_sheet(labelling, sheet, user)


@transaction.atomic
def add_stretch(*, sequence: Sequence, stretch: Stretch, user: User) -> None:
    labelling = locked(sequence)
    sheet = labelling.sheet
    store_sheet(labelling, replace(sheet, stretches=(*sheet.stretches, _signed(stretch, user))), user)


def locked(sequence: Sequence) -> Labelling:
    return Labelling.objects.select_for_update().get_or_create(sequence=sequence)[0]


def store_sheet(labelling: Labelling, sheet: Sheet, user: User | None) -> None:
    now = timezone.now()
    if user and (labelling.changed_by_id != user.pk or now - labelling.changed_at > LOGGED_EVERY):
        log_record(Action.CHANGED, labelling, user)
    labelling.document = SHEET.dump_python(sheet, mode="json", exclude_defaults=True)
    labelling.plumes = sum(bool(plume.keys) for plume in sheet.plumes)
    labelling.revision, labelling.changed_by, labelling.changed_at = labelling.revision + 1, user, now
    labelling.save()


def author_of(labelling: Labelling) -> str:
    return str(labelling.changed_by or _("An import"))


def _signed(label: Label, user: User) -> Label:
    return replace(label, who=user.username) if label.by is Origin.PERSON and not label.who else label
