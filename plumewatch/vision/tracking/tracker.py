"""Joins detections into plumes, and opens an alarm when one has persisted.

A track's evidence is a running mean of its detections' scores over capture time, so a frame a second,
a patrol and a frame a minute are tracked on the same terms. A scorer says how likely it is to be smoke.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.inference.odds import EVEN_ODDS
from plumewatch.vision.tracking.nuisances import Nuisances

EVIDENCE_TIME_S = 180.0
FRAME_WORTH_S = (1 / 60, EVIDENCE_TIME_S)
"""The least and the most time that one frame speaks for."""
SEEN_OVER_S = 20.0
"""No alarm opens sooner, so that neither one frame nor one stop of a patrol can open it."""
ALARM_LASTS_S = (3 * 60.0, 15 * 60.0)
"""Unseen, an alarm lasts as long as it was seen, within these. A brief false one must not swallow a later fire."""
FORGOTTEN_BELOW = 0.02
REACH = 0.012
ALARM_REACH_PER_SIZE = 0.3
DRIFT_PER_WIDTH = 0.6
ROOTED_FOR_S = 5 * 60.0


class Hold(NamedTuple):
    """An alarm's state while it does not ring, for being like others that people rejected."""

    since_s: float
    area: float


@dataclass(frozen=True, slots=True)
class Track:
    box: Box
    origin: Box
    """Where it was first seen clearly. Smoke drifts; its source stays here."""
    evidence: float
    first_seen_s: float
    last_seen_s: float
    alarm: int | None = None
    rooted_s: float = 0.0
    """When smoke last showed at its origin."""
    seen_for_s: float = 0.0
    """Time in which it was at or above the threshold."""
    peak: float = 0.0
    """The highest threshold at which it would have opened an alarm."""
    number: int = 0
    score: float = 0.0
    verifier: float | None = None
    """The running mean of the verifier's log-odds."""
    looked_s: float = -1e12
    looked_score: float = 0.0
    """When a fitted rule last weighed it, and what the networks said then."""
    hold: Hold | None = None
    is_glow: bool = False
    """Whether its score is for its light, and not for smoke."""

    @property
    def has_lasted(self) -> bool:
        return abs(self.last_seen_s - self.first_seen_s) >= SEEN_OVER_S

    def claim(self, box: Box, threshold: float) -> float:
        """How strongly a box belongs to this track; 0 if it is out of reach."""
        if self.alarm is None:
            return self.box.grown(REACH, REACH).iou(box) + box.iou(self.box)
        if self.evidence < threshold:
            # A fading alarm is likely false, and must not take in a fire that starts beside it.
            return max(place.iou(box) for place in (self.box, self.origin)) + box.iou(self.box)
        # A plume fills the way from its source. A cloud that has left its origin does not own all that it passed over.
        is_rooted = self.last_seen_s - self.rooted_s <= ROOTED_FOR_S
        places = [Box.around([self.box, self.origin])] if is_rooted else [self.box, self.origin]
        return max(_territory(place, box).iou(box) for place in places) + box.iou(self.box)


def _territory(plume: Box, newcomer: Box) -> Box:
    reach = 2 * REACH + min(ALARM_REACH_PER_SIZE * max(plume.width, plume.height), 0.06)
    # A new fire starts small, so a wide veil beside a burning plume is that plume's drift.
    return plume.grown(reach + DRIFT_PER_WIDTH * newcomer.width, reach)


@dataclass(frozen=True, slots=True)
class Tracker:
    tracks: tuple[Track, ...] = ()
    alarms_opened: int = 0
    time_s: float | None = None
    nuisances: Nuisances = field(default_factory=Nuisances)

    def since(self, time_s: float) -> float:
        return 0 if self.time_s is None else abs(time_s - self.time_s)

    def moved(self, dx: float, dy: float) -> "Tracker":
        if not (dx or dy):
            return self
        tracks = (replace(one, box=one.box.moved(dx, dy), origin=one.origin.moved(dx, dy)) for one in self.tracks)
        return replace(self, tracks=tuple(tracks))

    def emptied(self) -> "Tracker":
        return replace(self, tracks=(), nuisances=Nuisances())


@dataclass(frozen=True, slots=True)
class Tracked:
    tracker: Tracker
    detections: tuple[Detection, ...]
    opened: tuple[Track, ...]
    score: float
    """The frame's: that of its likeliest plume."""


Scorer = Callable[[Track, Detection], Track]
"""Gives a track its new score, from its best detection in this frame."""


def by_evidence(one: Track, best: Detection) -> Track:
    return replace(one, score=one.evidence, hold=None)


def track(
    tracker: Tracker,
    detections: Sequence[Detection],
    time_s: float,
    threshold: float,
    scorer: Scorer = by_evidence,
    *,
    is_fitted: bool = False,
) -> Tracked:
    """At a threshold of 0, every detection opens or joins an alarm at once.

    A fitted scorer's scale is not the networks', so detections then leave with their track's score.
    """
    elapsed_s, clear_from = tracker.since(time_s), EVEN_ODDS if is_fitted else threshold
    weight = 1 - math.exp(-min(max(elapsed_s, FRAME_WORTH_S[0]), FRAME_WORTH_S[1]) / EVIDENCE_TIME_S)
    # A view that was silent cannot say whether smoke seen now is the plume from before.
    known = [one for one in tracker.tracks if abs(time_s - one.last_seen_s) <= 2 * ALARM_LASTS_S[1]]
    tracks, claimed = _assign(known, detections, time_s, clear_from)

    opened: list[Track] = []
    kept, labelled = [], []
    for old, own in zip(tracks, claimed, strict=True):
        best, faded = own[0].score if own else 0.0, old.score * (1 - weight)
        seen_for_s = old.seen_for_s + elapsed_s * (best >= clear_from)
        new = replace(old, evidence=old.evidence + weight * (best - old.evidence), seen_for_s=seen_for_s, score=faded)
        if any(detection.box.overlaps(old.origin) for detection in own):
            new = replace(new, rooted_s=time_s)
        # A flicker must neither steer a strong track nor keep an alarm open.
        if own and best >= (old.evidence / 2 if old.alarm is None else 0.8 * clear_from):
            box = Box.around(detection.box for detection in own if detection.score >= best / 2)
            new = replace(new, box=box, last_seen_s=time_s)
            was_just_clear = old.looked_score >= clear_from and abs(time_s - old.last_seen_s) <= EVIDENCE_TIME_S / 2
            if old.alarm is None and old.evidence < clear_from / 4 and not was_just_clear:
                new = Track(box, box, new.evidence, time_s, time_s, None, time_s, seen_for_s, number=old.number)
            new = scorer(new, own[0])
            if new.alarm and not new.hold:
                # It stays sure while it shows clearly, and smoke that thins for a minute is still there.
                new = replace(new, score=max(new.score, old.score if best >= clear_from else faded))
            if new.has_lasted or not threshold:
                new = replace(new, peak=max(new.score, new.peak))
                if new.alarm is None and new.score >= threshold:
                    opened.append(new := replace(new, alarm=tracker.alarms_opened + len(opened) + 1))
        if _is_alive(new, time_s, seen_now=bool(own)):
            kept.append(new)
        labelled += [Detection(one.box, new.score if is_fitted else one.score, new.alarm) for one in own]
    labelled.sort(key=lambda detection: -detection.score)
    after = Tracker(tuple(kept), tracker.alarms_opened + len(opened), time_s, tracker.nuisances)
    return Tracked(after, tuple(labelled), tuple(opened), max((one.score for one in kept), default=0.0))


def _assign(
    known: Sequence[Track], detections: Sequence[Detection], time_s: float, threshold: float
) -> tuple[list[Track], list[list[Detection]]]:
    """The tracks, with new ones added, and each one's detections. Smoke breaks up, so one may get several."""
    tracks = list(known)
    claimed: list[list[Detection]] = [[] for _ in tracks]
    for detection in sorted(detections, key=lambda detection: -detection.score):
        claims = [
            (one.alarm is not None, strength * (one.evidence + FORGOTTEN_BELOW), index)
            for index, one in enumerate(tracks)
            if (strength := one.claim(detection.box, threshold))
        ]
        if claims:
            claimed[max(claims)[-1]].append(detection)
        else:
            number = max((one.number for one in tracks), default=0) + 1
            tracks.append(Track(detection.box, detection.box, 0.0, time_s, time_s, number=number))
            claimed.append([detection])
    return tracks, claimed


def _is_alive(one: Track, time_s: float, *, seen_now: bool) -> bool:
    if one.alarm is None:
        return seen_now or one.evidence >= FORGOTTEN_BELOW
    return abs(time_s - one.last_seen_s) <= min(max(one.seen_for_s, ALARM_LASTS_S[0]), ALARM_LASTS_S[1])
