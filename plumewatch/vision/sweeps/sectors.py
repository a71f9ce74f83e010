"""Shares a sweep's pictures out among its sectors, and says when a sector has a new frame.

A sector is founded by a picture of ground that no sector shows yet, and keeps that picture's outline for good.
Each time the head passes, the pictures that overlap it are stitched into one frame, as if from a fixed camera.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np

from plumewatch.vision.geometry import earth
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.imaging.pictures import MIN_SIDE, Picture, encode_jpeg
from plumewatch.vision.sweeps.lens import Lens, perspective_of
from plumewatch.vision.sweeps.registration import FINE_WIDTH, LEAST_OVERLAP, Features, Warp, refine, register, within
from plumewatch.vision.sweeps.stitching import stitch

MOST_SECTORS, MOST_PIXELS = 64, 2560 * 1440
CAPTION_PX, CAPTION_SHARES = 40, (0.06, 0.1)
"""Cut from the top and the bottom: a caption turns with the head, and would wander over the ground."""
INNER = 0.9
"""The inner parts of sectors must meet, so that no plume is cut in two in both of them."""
FOUNDS_FROM_SHARE, FOUNDS_SLIVER_AFTER_S = 0.6, 60.0
FRESH_FOR_S, PASS_LASTS_S, STALE_AFTER_S = 20.0, 45.0, 180.0
REFERENCE_LASTS_S, FORGOTTEN_AFTER_S = 900.0, 1800.0
PAN_MAY_BE_OFF, PANS_AVERAGED = 12.0, 100
LOOK_ALIKE_FROM = 60.0
"""Degrees. A smaller disagreement may be the error that a first turn gathers."""
DAYLIGHT_FROM = 45
FEWEST_LOSSES, LOSSES_AMONG = 4, 64
SAME_HEADING, CLEAR_TURN = 0.015, 0.5
"""In half widths."""


@dataclass(frozen=True)
class Piece:
    """A picture that waits to be stitched."""

    key: int
    time_s: float
    warp: Warp


@dataclass
class Sector:
    number: int
    founded_s: float
    stitched_s: float
    whole_s: float
    """When it last had a frame that was new from side to side."""
    referenced_s: float
    heading: float | None = None
    """Of its centre. From true north if it has `pans`, else from the first picture; None until a picture links it."""
    pans: int = 0
    pieces: list[Piece] = field(default_factory=list)
    waits_since_s: float = 0.0

    @property
    def is_established(self) -> bool:
        """Otherwise a stray picture may have founded it."""
        return self.heading is not None or self.stitched_s != self.founded_s


@dataclass
class SweepState:
    sectors: list[Sector] = field(default_factory=list)
    perspectives: list[float] = field(default_factory=list)
    """The latest that were measured."""
    correction: float | None = None
    """From the sectors' headings to true ones, once an admin has aimed one."""
    losses: list[bool] = field(default_factory=list)
    """For each of the latest pictures, whether it went into no sector."""

    @property
    def has_pans(self) -> bool:
        return any(one.pans for one in self.sectors)

    @property
    def is_losing_pictures(self) -> bool:
        """With `pan`, a blind direction has a sector that falls silent. Without it, only its pictures tell."""
        return sum(self.losses) >= max(FEWEST_LOSSES, len(self.losses) / 2 if self.has_pans else 0)

    def lens(self, fov: float | None) -> Lens:
        return Lens.of(fov, float(np.median(self.perspectives)) if self.perspectives else None)


class Shot(NamedTuple):
    key: int
    picture: Picture
    time_s: float
    pan: float | None = None


class Archive(NamedTuple):
    """The pictures that the caller keeps. Each call gives None for one that is lost."""

    shot: Callable[[int], Picture | None]
    latest: Callable[[int], Picture | None]
    """By the sector's number, as `references` are."""
    references: dict[int, bytes]
    """What pictures are registered against. It is seldom renewed, since each renewal lets a sector drift a little."""


class Stitched(NamedTuple):
    sector: Sector
    jpeg: bytes
    time_s: float


class Placement(NamedTuple):
    frames: list[Stitched]
    is_placed: bool
    """False if nothing tells where the picture belongs, so that a fire in it would be missed."""


class _Overlap(NamedTuple):
    sector: Sector
    warp: Warp
    is_registered: bool


def place(sweep: SweepState, shot: Shot, fov: float | None, archive: Archive) -> Placement:
    """Changes `sweep` and `archive.references`. The caller keeps the frames."""
    image = _without_captions(shot.picture)
    features = Features(image)
    sweep.sectors = [
        one for one in sweep.sectors if one.is_established or abs(shot.time_s - one.founded_s) < FORGOTTEN_AFTER_S
    ]
    if shot.pan is not None and not sweep.has_pans:
        sweep.correction = None
    overlaps = _overlaps(sweep, shot, features, fov, archive)
    registered = [one for one in overlaps if one.is_registered]
    measured = [value for one in registered if (value := perspective_of(one.warp)) is not None]
    sweep.perspectives = [*sweep.perspectives, *measured][-25:]
    if registered and not sweep.has_pans:
        _start_over_if_adrift(sweep, registered[0].sector, shot.time_s)
    heading = _update_headings(registered, shot.pan, sweep.lens(fov))

    is_placed = bool(registered)
    for sector, warp, is_registered in overlaps:
        # By `pan` alone a picture lies some pixels off. That is harmless only where there is no detail to misplace.
        is_plain = not (features.is_detailed and _features_of(archive.references[sector.number]).is_detailed)
        is_placed |= is_plain
        is_overdue = abs(shot.time_s - sector.stitched_s) >= STALE_AFTER_S and warp.share > 0.3 and not registered
        if (is_registered or is_plain or is_overdue) and abs(shot.time_s - sector.whole_s) >= FRESH_FOR_S:
            piece = Piece(shot.key, shot.time_s, warp)
            sector.waits_since_s = sector.waits_since_s if sector.pieces else shot.time_s
            sector.pieces = [*(one for one in sector.pieces if not _supersedes(piece, one)), piece]
    in_sight = [one.sector for one in overlaps]
    due = [one for one in sweep.sectors if one.pieces and (one not in in_sight or _is_due(one, shot.time_s))]
    frames = [frame for one in due if (frame := _stitched(one, shot, archive))]

    is_lost = not is_placed
    if _founds_a_sector(sweep, shot, overlaps):
        is_lost = len(sweep.sectors) >= MOST_SECTORS or not (shot.pan is not None or _is_memorable(image, features))
        is_placed = not is_lost and (is_placed or shot.pan is not None or not sweep.sectors)
        if not is_lost:
            frames.append(_found(sweep, shot, image, heading, archive))
    sweep.losses = [*sweep.losses, is_lost][-LOSSES_AMONG:]
    return Placement(frames, is_placed)


def is_turning(picture: Picture, earlier: Iterable[Picture], headings: int) -> bool:
    """Whether it stands where none of the `earlier` pictures stood, and overlaps so many other headings of theirs."""
    features, shifts = Features(_without_captions(picture)), list[float]()
    for other in earlier if features.is_detailed else ():
        if warp := register(_features_of(encode_jpeg(_without_captions(other))), features):
            if abs(warp.shift) < SAME_HEADING:
                return False
            shifts += [warp.shift] * all(abs(warp.shift - shift) > 0.05 for shift in shifts)
    # No wind shakes a mast that far.
    return len(shifts) >= headings and max(map(abs, shifts)) >= CLEAR_TURN


def _is_memorable(image: Pixels, features: Features) -> bool:
    return features.is_detailed and bool(image.mean() > DAYLIGHT_FROM)


def _start_over_if_adrift(sweep: SweepState, seen: Sector, time_s: float) -> None:
    """If the ground has changed beyond recognition, as under snow, headings count from one of the new sectors."""
    known = [one for one in sweep.sectors if one.heading is not None]
    ages_s = [time_s - seen.founded_s, *(time_s - one.stitched_s for one in known)]
    if seen.heading is None and min(ages_s) >= FORGOTTEN_AFTER_S:
        for sector in known:
            sector.heading = None
        seen.heading, sweep.correction = 0, None


def _without_captions(picture: Picture) -> Pixels:
    image = picture.reduced(MOST_PIXELS)
    least, most = (round(share * len(image)) for share in CAPTION_SHARES)
    margin = min(max(CAPTION_PX, least), most, max(len(image) - MIN_SIDE, 0) // 2)
    return image[margin : len(image) - margin]


@functools.lru_cache(maxsize=192)
def _features_of(jpeg: bytes) -> Features:
    return Features(Picture.from_bytes(jpeg).native)


def _overlaps(sweep: SweepState, shot: Shot, features: Features, fov: float | None, archive: Archive) -> list[_Overlap]:
    lens, found, missed = sweep.lens(fov), [], []
    slack = PAN_MAY_BE_OFF + lens.fov * (0.1 if fov else 0.7)

    def registered(sector: Sector, jpeg: bytes, turn: float | None) -> Warp | None:
        reference = _features_of(jpeg)
        # Ground can look alike in two directions.
        if (warp := register(reference, features)) and (turn is None or abs(lens.turn(warp) - turn) <= slack):
            return warp
        return refine(reference, features, lens.warp(turn)) if turn is not None and abs(turn) < lens.fov else None

    for sector in sweep.sectors:
        is_known = sector.pans and sector.heading is not None
        turn = earth.turn(sector.heading, shot.pan) if is_known and shot.pan is not None else None
        if turn is None or abs(turn) < lens.fov + slack:
            if warp := registered(sector, archive.references[sector.number], turn):
                found.append(_Overlap(sector, warp, is_registered=True))
            else:
                missed.append((sector, turn))
    is_covered = not _uncovered(found).any()
    for sector, turn in missed:
        expected = lens.warp(turn) if turn is not None and abs(turn) < (1 - LEAST_OVERLAP) * lens.fov else None
        # At night or after snow, only the last frame still looks like the picture.
        may_match = expected.share > 0.3 if expected else turn is None and not is_covered and sector.is_established
        latest = archive.latest(sector.number) if may_match else None
        if latest and isinstance(latest.content, bytes) and (warp := registered(sector, latest.content, turn)):
            found.append(_Overlap(sector, warp, is_registered=True))
        elif expected and expected.share:
            found.append(_Overlap(sector, expected, is_registered=False))
    return _without_look_alikes(found, lens) if fov and shot.pan is None else found


def _without_look_alikes(found: list[_Overlap], lens: Lens) -> list[_Overlap]:
    """With no `pan` to say which of two like directions the picture shows, the closer match does."""
    opinions = [(one, one.sector.heading + lens.turn(one.warp)) for one in found if one.sector.heading is not None]
    if not opinions:
        return found
    _, heading = max(opinions, key=lambda pair: pair[0].warp.support / max(pair[0].warp.share, 0.2))
    elsewhere = {one.sector.number for one, other in opinions if abs(earth.turn(heading, other)) > LOOK_ALIKE_FROM}
    return [one for one in found if one.sector.number not in elsewhere]


def _uncovered(overlaps: Sequence[_Overlap]) -> Pixels:
    """For each hundredth of the picture's inner part, whether it lies in the inner part of no sector."""
    columns = np.linspace(-INNER, INNER, 100)
    is_uncovered = np.ones(len(columns), bool)
    for in_sector, in_picture in (one.warp.overlap for one in overlaps):
        if len(inner := in_picture[np.abs(in_sector) <= INNER]):
            is_uncovered &= (columns < inner.min() - 0.03) | (columns > inner.max() + 0.03)
    return is_uncovered


def _founds_a_sector(sweep: SweepState, shot: Shot, overlaps: Sequence[_Overlap]) -> bool:
    """Not for every sliver while the head moves on, since the next picture will show more of that ground."""
    is_uncovered = _uncovered(overlaps)
    is_gap = not is_uncovered[0] and not is_uncovered[-1]
    has_waited = all(abs(shot.time_s - one.founded_s) >= FOUNDS_SLIVER_AFTER_S for one in sweep.sectors)
    return bool(is_uncovered.mean() >= FOUNDS_FROM_SHARE or (is_uncovered.any() and (is_gap or has_waited)))


def _found(sweep: SweepState, shot: Shot, image: Pixels, heading: float | None, archive: Archive) -> Stitched:
    taken = {one.number for one in sweep.sectors}
    number, time_s = next(number for number in count(1) if number not in taken), shot.time_s
    if heading is None and all(one.heading is None for one in sweep.sectors):
        heading = 0
    sweep.sectors.append(sector := Sector(number, time_s, time_s, time_s, time_s, heading, int(shot.pan is not None)))
    archive.references[number] = _as_reference(image)
    return Stitched(sector, encode_jpeg(image, 93), time_s)


def _update_headings(registered: Sequence[_Overlap], pan: float | None, lens: Lens) -> float | None:
    """Gives the picture's heading. Errors of `pan` average out, and those of registration spread round the circle."""
    turns = [(one.sector, lens.turn(one.warp)) for one in registered]
    for sector, turn in turns:
        if pan is not None:
            sector.pans, old = min(sector.pans + 1, PANS_AVERAGED), sector.heading or 0
            sector.heading = (old + earth.turn(old, pan - turn) / sector.pans) % 360
    if any(sector.pans for sector, _ in turns):
        turns = [(sector, turn) for sector, turn in turns if sector.pans]
    if not (opinions := [sector.heading + turn for sector, turn in turns if sector.heading is not None]):
        return pan
    heading = opinions[0] + float(np.mean(earth.turn(opinions[0], np.array(opinions))))
    for sector, turn in turns:
        old = heading - turn if sector.heading is None else sector.heading
        sector.heading = (old + earth.turn(old, heading - turn) / 2) % 360
    return heading % 360


def _supersedes(new: Piece, old: Piece) -> bool:
    (new_columns, _), (old_columns, _) = new.warp.overlap, old.warp.overlap
    is_within = new_columns[0] - 0.03 <= old_columns[0] and old_columns[-1] <= new_columns[-1] + 0.03
    return bool(is_within or abs(new.time_s - old.time_s) > FORGOTTEN_AFTER_S)


def _is_whole(pieces: Sequence[Piece]) -> bool:
    columns = np.sort(np.concatenate([[-1, 1], *(one.warp.overlap[0] for one in pieces)]))
    return bool(np.diff(columns).max() < 0.05)


def _is_due(sector: Sector, time_s: float) -> bool:
    """While the head still looks at it."""
    return _is_whole(sector.pieces) or abs(time_s - sector.waits_since_s) >= PASS_LASTS_S


def _stitched(sector: Sector, shot: Shot, archive: Archive) -> Stitched | None:
    pieces, sector.pieces = sector.pieces, []
    pictures = [(shot.picture if one.key == shot.key else archive.shot(one.key), one.warp) for one in pieces]
    if not (parts := [(_without_captions(picture), warp) for picture, warp in pictures if picture]):
        return None
    before, (height, width) = archive.latest(sector.number), parts[-1][0].shape[:2]
    old = (before or Picture.from_bytes(archive.references[sector.number])).native
    image = stitch(cv2.resize(old, (width, height), interpolation=cv2.INTER_AREA), parts)
    sector.stitched_s = time_s = pieces[-1].time_s
    sector.whole_s = time_s if _is_whole(pieces) else sector.whole_s
    was_detailed = _features_of(archive.references[sector.number]).is_detailed
    if abs(time_s - sector.referenced_s) >= REFERENCE_LASTS_S or not was_detailed:
        # Night and fog must not replace what the morning's pictures will be known by.
        if _is_memorable(image, _features_of(reference := _as_reference(image))):
            archive.references[sector.number] = reference
        sector.referenced_s = time_s
    return Stitched(sector, encode_jpeg(image, 93), time_s)


def _as_reference(image: Pixels) -> bytes:
    return encode_jpeg(cv2.cvtColor(within(image, FINE_WIDTH), cv2.COLOR_BGR2GRAY), 90)
