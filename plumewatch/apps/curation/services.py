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
from plumewatch.apps.curation.evidence import Evidence
from plumewatch.apps.curation.models import Labelling
from plumewatch.apps.frames.models import Sequence
from plumewatch.apps.frames.services import pause_retention
from plumewatch.core.errors import ConflictError, InputError
from plumewatch.vision.labels.frame_labels import Lesson, standing_plumes
from plumewatch.vision.labels.merging import Side, merge
from plumewatch.vision.labels.records import Origin
from plumewatch.vision.labels.sheets import MOST_PLUMES, MOST_STRETCHES, SHEET, Key, Sheet, Stretch
from plumewatch.vision.labels.stretches import round_plumes

LOGGED_EVERY = timedelta(hours=1)
Label = TypeVar("Label", Key, Stretch)


@transaction.atomic
def save_sheet(
    *, sequence: Sequence, sheet: Sheet, revision: int, user: User, base: Sheet | None = None, keep: Side | None = None
) -> None:
    """With `base`, the sheet that the saver started from, their changes are merged with whatever was saved since.

    `keep` settles a clash, but only with the `revision` that the saver was told of.
    """
    labelling, evidence = locked(sequence), Evidence.of(sequence)
    lessons = {one.alarm: one.lesson for one in evidence.alarms}
    if strays := {plume.alarm for plume in sheet.plumes} - {None, *lessons}:
        raise InputError(_("Alarm %(number)s is not in this sequence.") % {"number": strays.pop()})
    stored, sheet, is_latest = evidence.sheet, _as_saved(sheet, user), revision == labelling.revision
    if base:
        try:
            sheet = merge(_as_saved(base, user), sheet, _as_saved(stored, user), keep if is_latest else None)
        except ConflictError as error:
            text = _("%(user)s has changed the same plume as you, or the fire's name.")
            raise ConflictError(text % {"user": author_of(labelling)}) from error
    sent = {plume.alarm for plume in sheet.plumes}
    # An overturned alarm's plume is out of sight, and comes back with its verdict.
    unseen = [
        one for one in stored.plumes if one.alarm and one.alarm not in sent and lessons.get(one.alarm) != Lesson.SMOKE
    ]
    stretches = round_plumes(sheet.stretches, standing_plumes([sheet], evidence.alarms) + evidence.others)
    sheet = Sheet((*sheet.plumes, *unseen), stretches, sheet.fire)
    if sheet == stored:
        return
    if not (base or is_latest):
        raise ConflictError(_("%(user)s has changed these labels meanwhile.") % {"user": author_of(labelling)})
    if len(sheet.plumes) > MOST_PLUMES or len(sheet.stretches) > MOST_STRETCHES:
        limits = {"plumes": MOST_PLUMES, "stretches": MOST_STRETCHES}
        raise InputError(_("A sequence may have %(plumes)s plumes and %(stretches)s marked stretches.") % limits)
    store_sheet(labelling, sheet, user)


def locked(sequence: Sequence) -> Labelling:
    pause_retention([sequence.view_id])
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


def _as_saved(sheet: Sheet, user: User) -> Sheet:
    drawn = (
        replace(plume, keys=tuple(_signed(key, user) for key in plume.keys))
        for plume in sheet.plumes
        if not plume.is_draft
    )
    return Sheet(tuple(drawn), tuple(_signed(one, user) for one in sheet.stretches), sheet.fire.strip())


def _signed(label: Label, user: User) -> Label:
    return replace(label, who=user.username) if label.by is Origin.PERSON and not label.who else label
