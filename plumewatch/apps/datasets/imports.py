"""Takes labelled sequences in. Their frames are stored out of sight, and one transaction then shows them all."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import count

from django.utils.translation import gettext as _

from plumewatch.apps.cameras.models import IMPORTED, Camera, Site, View
from plumewatch.apps.curation.evidence import Evidence, moment_of
from plumewatch.apps.curation.services import locked, store_sheet
from plumewatch.apps.datasets.cleanup import discard_views, staging_prefix
from plumewatch.apps.frames.intake import digest_of
from plumewatch.apps.frames.models import Frame, FrameStatus, Sequence, Tier
from plumewatch.apps.jobs.runs import Run
from plumewatch.core.errors import InputError
from plumewatch.core.storage import store
from plumewatch.vision.datasets.catalogue import CROPS
from plumewatch.vision.datasets.reader import Options, read_dataset
from plumewatch.vision.labels.corrections import amend
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence, Split, Truth
from plumewatch.vision.labels.sheets import Sheet

SAME_WITHIN = 5e-4
"""Of the picture's side. Formats round differently."""


def run_import(run: Run) -> None:
    """Pictures that a sequence holds already are not stored again. Their labels change only if that was asked for."""
    given = run.job.options
    site = Site.objects.filter(name__iexact=given.get("site", "")).first()
    options = Options(
        site=given.get("site", ""),
        classes=tuple(given.get("classes", ())),
        every=given.get("every", 1),
        interval_s=given.get("interval_s"),
        zone=given.get("timezone") or (site.zone.key if site else "UTC"),
        title=given.get("title", ""),
        pattern=given.get("pattern", ""),
    )
    staged = View.objects.filter(is_imported=True, preset__startswith=staging_prefix(run.job), sequences=None)
    discard_views(staged)
    sequences = read_dataset(run.source, run.scratch, options, run.notify, run.progress)
    fresh, corrections, known = _sort_out(sequences, run)
    if corrections and not given.get("replace"):
        text = _("%(name)s holds some of these pictures already, with other labels. Choose to replace those labels.")
        raise InputError(text % {"name": next(iter(corrections))})
    try:
        total, ticks = sum(len(one.frames) for one in fresh), count(1)
        views = [_stage(one, f"{staging_prefix(run.job)}{index}", run, ticks, total) for index, one in enumerate(fresh)]
        with run.finishing() as job:
            is_split = any(one.split is not Split.TRAIN for one in sequences)
            made = [_show(one, view, is_split=is_split) for one, view in zip(fresh, views, strict=True)]
            for sequence, frames in corrections.items():
                _correct(sequence, frames, run)
            corrected = sum(map(len, corrections.values()))
            counts = {"frames": total, "relabelled": corrected, "unchanged": known - corrected}
            truths = _count_truths(sequences)
            job.result = counts | truths | {"sequences": [one.pk for one in made]}
            job.outcome = _("Sequences added: %(sequences)s. Frames added: %(frames)s") % (
                counts | {"sequences": len(made)}
            )
            if known:
                job.outcome += _(", relabelled: %(relabelled)s, already here: %(unchanged)s") % counts
            found = _(
                "Frames with smoke: %(smoke)s (%(not_outlined)s of them not outlined), clear: %(clear)s, "
                "unknown: %(unknown)s."
            )
            job.outcome += f". {found % truths}"
    finally:
        discard_views(staged)


def _count_truths(sequences: list[LabelledSequence]) -> dict[str, int]:
    """Of all that was read, whether or not it was here already."""
    counts = Counter(frame.truth for one in sequences for frame in one.frames)
    return {
        "smoke": counts[Truth.SMOKE] + counts[Truth.UNBOXED],
        "not_outlined": counts[Truth.UNBOXED],
        "clear": counts[Truth.CLEAR],
        "unknown": counts[Truth.UNKNOWN],
    }


def _sort_out(
    sequences: list[LabelledSequence], run: Run
) -> tuple[list[LabelledSequence], dict[Sequence, dict[int, LabelledFrame]], int]:
    """What is new; other labels for stored frames, by their ids; and how many pictures were here already."""
    fresh, corrections, known = [], defaultdict[Sequence, dict[int, LabelledFrame]](dict), 0
    for done, one in enumerate(sequences):
        run.progress("Comparing", done, len(sequences))
        frames = [frame._replace(digest=digest_of(frame.path.read_bytes())) for frame in one.frames]
        # An export's crops and TIFFs have other bytes than the frames that they were made from.
        stored = Frame.objects.filter(digest__in={frame.digest for frame in (*frames, *one.frames)} - {""})
        here: dict[str, list[tuple[Sequence, int, LabelledFrame]]] = defaultdict(list)
        for sequence in Sequence.holding(stored):
            for pk, labelled in Evidence.of(sequence).frames.items():
                here[labelled.digest].append((sequence, pk, labelled))
        new = []
        for frame, read in zip(frames, one.frames, strict=True):
            if not (held := here.get(read.digest) or here.get(frame.digest)):
                new.append(frame)
                continue
            known += 1
            # A frozen camera gives one picture at several times.
            sequence, pk, labelled = min(held, key=lambda candidate: abs(candidate[2].at - frame.at))
            if CROPS not in one.name and frame.truth is not Truth.UNKNOWN and not _agree(frame, labelled):
                corrections[sequence][pk] = frame
        if new:
            fresh.append(replace(one, frames=tuple(new)))
    return fresh, corrections, known


def _agree(first: LabelledFrame, second: LabelledFrame) -> bool:
    ours, theirs = (
        [part for outline in sorted(mark.outline for mark in one.marks) for part in outline] for one in (first, second)
    )
    return (
        first.has_smoke == second.has_smoke
        and first.is_clear == second.is_clear
        and len(ours) == len(theirs)
        and all(abs(one - other) <= SAME_WITHIN for one, other in zip(ours, theirs, strict=True))
    )


def _stage(sequence: LabelledSequence, preset: str, run: Run, ticks: "count[int]", total: int) -> View:
    view = _camera_for(sequence).views.create(preset=preset, is_imported=True, is_watched=False)
    rows = []
    for frame in sequence.frames:
        run.progress("Storing", next(ticks), total)
        content, key = frame.path.read_bytes(), digest_of(f"{frame.digest}{frame.at}".encode())
        name = f"frames/{view.pk}/imported/{key}.{'png' if frame.path.suffix.lower() == '.png' else 'jpg'}"
        row = Frame(view=view, captured_at=moment_of(frame.at), repeat_key=key, digest=frame.digest)
        row.file, row.status, row.tier = store().write(name, content), FrameStatus.SKIPPED, Tier.HELD
        row.width, row.height, row.size = frame.width, frame.height, len(content)
        rows.append(row)
    Frame.objects.bulk_create(rows)
    View.objects.filter(pk=view.pk).update(stored_bytes=sum(row.size for row in rows))
    return view


def _camera_for(sequence: LabelledSequence) -> Camera:
    """Footage from a camera that is installed here goes to its site, so that no split can part the two."""
    installed = Camera.objects.filter(name__iexact=sequence.camera).select_related("site").first()
    site = installed.site if installed else Site.objects.filter(name__iexact=sequence.site[:100]).first()
    site = site or Site.objects.create(name=sequence.site[:100], timezone=sequence.zone)
    return Camera.with_imported.get_or_create(site=site, name=sequence.camera[:100], footage=IMPORTED)[0]


def _show(labelled: LabelledSequence, view: View, *, is_split: bool) -> Sequence:
    names = (labelled.name if number == 1 else f"{labelled.name} ({number})" for number in count(1))
    sequence = view.sequences.create(
        name=next(name for name in names if not Sequence.objects.filter(name=name).exists()),
        starts_at=moment_of(labelled.frames[0].at),
        ends_at=moment_of(labelled.frames[-1].at),
    )
    labelling = locked(sequence)
    labelling.is_simulated, labelling.split = labelled.is_simulated, labelled.split if is_split else ""
    store_sheet(labelling, Sheet.of_frames(labelled.frames, "; ".join(labelled.fires)[:150]), None)
    return sequence


def _correct(sequence: Sequence, corrections: dict[int, LabelledFrame], run: Run) -> None:
    labelling, evidence = locked(sequence), Evidence.of(sequence)
    places = {pk: index for index, pk in enumerate(evidence.frames)}
    times = [frame.at for frame in evidence.frames.values()]
    amended = amend(evidence.plumes, times, {places[pk]: frame for pk, frame in corrections.items()})
    hidden = [plume for plume in evidence.sheet.plumes if plume not in evidence.plumes]
    plumes = (*(plume for plume in amended.plumes if not plume.is_draft), *hidden)
    store_sheet(
        labelling, Sheet(plumes, evidence.sheet.stretches + amended.stretches, evidence.sheet.fire), run.job.user
    )
