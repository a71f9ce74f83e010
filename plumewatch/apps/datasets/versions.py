"""Cuts a version from all the labels there are."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from celery.utils.functional import chunks
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.cameras.models import Footage, Site
from plumewatch.apps.curation.evidence import labelled, milliseconds, sighted, unlabelled
from plumewatch.apps.curation.models import Labelling
from plumewatch.apps.datasets.models import SUMMARY, Use, Version
from plumewatch.apps.frames.models import Frame, Sequence
from plumewatch.apps.frames.services import pause_retention
from plumewatch.core.errors import InputError
from plumewatch.core.storage import store
from plumewatch.vision.datasets import splits, versions
from plumewatch.vision.datasets.summary import summarise
from plumewatch.vision.labels.frame_labels import UNSEEN_FOR_MS, Lesson, Sighted
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence, Split, Truth

TEACHING = (Lesson.SMOKE, Lesson.NEGATIVE)
COUNTED_AT_ONCE = 10_000


class NothingLabelledError(InputError):
    pass


@dataclass
class _Run:
    """Sequences of one view that share frames. They go in as one, so that no frame goes in twice."""

    members: list[Sequence]
    ends_at: datetime


def labelled_sequences() -> QuerySet[Sequence]:
    teaching = Alarm.objects.filter(sequence=OuterRef("pk"), lesson__in=TEACHING)
    return Sequence.objects.filter(Q(labelling__isnull=False) | Exists(teaching))


def standing_splits() -> dict[str, Split]:
    """By site: its split in the latest version, or else the one that it was imported with."""
    imported = set(Labelling.objects.exclude(split="").values_list("sequence__view__camera__site__name", "split"))
    # Training last, since a site that is partly there is all there.
    given = {site: split for split in reversed(Split) for site, said in imported if said == split}
    return given | (latest.splits_now() if (latest := Version.latest()) else {})


def cut_version(
    *, chosen: Mapping[str, Split] | None = None, note: str = "", user: User | None
) -> tuple[Version, bool]:
    """The version, and whether it is new. `chosen` gives sites their splits; the others keep their last ones."""
    sequences = labelled_sequences()
    sharing = sequences.filter(
        view=OuterRef("view"),
        starts_at__lte=OuterRef("sequence__ends_at"),
        ends_at__gte=OuterRef("sequence__starts_at"),
    )
    alarms = defaultdict(list)
    for row, one in sighted(Alarm.objects.filter(Exists(sharing))):
        alarms[row.view_id].append((row, one))
    content, held, used = [], list[Sequence](), dict[int, tuple[Lesson, str]]()
    unheld: list[int] = []
    for run in _runs(list(sequences.select_related("view__camera__site", "labelling").order_by("view", "starts_at"))):
        first, last = milliseconds(run.members[0].starts_at) - UNSEEN_FOR_MS, milliseconds(run.ends_at) + UNSEEN_FOR_MS
        near = [(row, one) for row, one in alarms[run.members[0].view_id] if one.first <= last and one.last >= first]
        lead = run.members[0]
        stored = unlabelled(Frame.objects.filter(view=lead.view_id, captured_at__range=(lead.starts_at, run.ends_at)))
        if sequence := _labelled(run, stored, near):
            unheld += () if all(hasattr(one, "labelling") for one in run.members) else stored
            content.append(sequence)
            held += run.members
            used |= {one.alarm: (one.lesson, sequence.site) for _, one in near if one.lesson in TEACHING}
    if not content:
        raise NothingLabelledError(
            _("Nothing is labelled yet. Review some alarms, label a sequence or import a dataset.")
        )

    content = splits.assign(content, chosen, standing_splits())
    digest, site_ids = versions.digest_of(content), dict(Site.objects.values_list("name", "pk"))
    if Version.objects.filter(digest=digest).update(last_cut_at=timezone.now()):
        return Version.objects.get(digest=digest), False
    fields = {
        "file": store().write(f"datasets/{digest}.json.gz", versions.encode(content)),
        "site_splits": {site_ids[one.site]: one.split for one in content},
        "figures": SUMMARY.dump_python(summarise(content), mode="json"),
    }
    with transaction.atomic():
        # Retention may have thinned a rejected alarm's frames since they were read.
        pause_retention({one.view_id for one in held})
        if _are_stored(unheld):
            version, is_new = Version.objects.get_or_create(fields | {"note": note, "created_by": user}, digest=digest)
            if is_new:
                version.held.add(*held)
                training = {one.site for one in content if one.split is Split.TRAIN}
                Use.objects.bulk_create(
                    Use(version=version, alarm_id=pk, lesson=lesson, is_training=site in training)
                    for pk, (lesson, site) in used.items()
                )
                log_record(Action.ADDED, version, user)
            return version, is_new
    store().delete([f"datasets/{digest}.json.gz"])
    return cut_version(chosen=chosen, note=note, user=user)


def _are_stored(frame_ids: list[int]) -> bool:
    parts = chunks(iter(frame_ids), COUNTED_AT_ONCE)
    return all(Frame.objects.filter(pk__in=part).count() == len(part) for part in parts)


def _runs(sequences: list[Sequence]) -> Iterator[_Run]:
    run = None
    for sequence in sequences:
        if run and run.members[0].view_id == sequence.view_id and sequence.starts_at <= run.ends_at:
            run.members.append(sequence)
            run.ends_at = max(run.ends_at, sequence.ends_at)
            continue
        if run:
            yield run
        run = _Run([sequence], sequence.ends_at)
    if run:
        yield run


def _labelled(
    run: _Run, stored: dict[int, LabelledFrame], alarms: list[tuple[Any, Sighted]]
) -> LabelledSequence | None:
    lead = run.members[0]
    labellings: list[Labelling] = [one.labelling for one in run.members if hasattr(one, "labelling")]
    sheets = [one.sheet for one in labellings]
    present = store().present(frame.file for frame in stored.values())
    frames = labelled((one for one in stored.values() if one.file in present), sheets, [one for _, one in alarms])
    # Earlier frames fill the memory channels. Later ones serve nothing.
    while frames and frames[-1].truth is Truth.UNKNOWN and not frames[-1].negatives:
        frames.pop()
    if not frames:
        return None
    fires = {f"incident {row.incident_id}" for row, one in alarms if row.incident_id and one.lesson is Lesson.SMOKE}
    fires |= {name.strip() for sheet in sheets for name in sheet.fire.split(";") if name.strip()}
    camera = lead.view.camera
    return LabelledSequence(
        name=lead.name or f"{lead.view} #{lead.pk}",
        site=camera.site.name,
        fires=tuple(sorted(fires)),
        frames=tuple(frames),
        camera=camera.name,
        zone=camera.site.zone.key,
        is_simulated=camera.footage == Footage.SIMULATED or any(one.is_simulated for one in labellings),
        view=lead.view_id,
    )
