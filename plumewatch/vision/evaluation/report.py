"""Both papers' figures, and an operator's, from a set of replays."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from plumewatch.vision.evaluation.metrics import (
    OperatingPoint,
    average_precision,
    operating_point,
    partial_auroc,
    poisson_interval,
)
from plumewatch.vision.evaluation.replay import Outcome, Replay, ReplayedFrame
from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.inference.manifest import Manifest

MATCHING_IOU = 0.5
CONFIDENCES = tuple(step / 20 for step in range(1, 20))


@dataclass(frozen=True)
class FireFigures:
    fires: int
    found: int
    missed: int
    found_with_no_delay: int
    mean_delay_s: float | None
    median_delay_s: float | None
    longest_delay_s: float | None
    mean_delay_from_onset_s: float | None
    median_delay_from_onset_s: float | None = None


@dataclass(frozen=True)
class FalseAlarmFigures:
    count: int
    clear_hours: float
    per_camera_day: float | None
    interval: tuple[float, float] | None

    @property
    def daily(self) -> str | None:
        if not self.interval:
            return None
        return f"{self.per_camera_day:.1f} (95% interval {self.interval[0]:.1f} to {self.interval[1]:.1f})"


@dataclass(frozen=True)
class FrameFigures:
    frames: int
    precision: float
    true_rate: float
    rectified_true_rate: float
    """Counting a smoke frame only if the best detection lies on the plume."""
    false_rate: float
    f1: float
    partial_auroc: float | None
    cells_on_plume: float | None


@dataclass(frozen=True)
class BoxFigures:
    average_precision: float
    best: OperatingPoint
    curve: tuple[OperatingPoint, ...]


@dataclass(frozen=True)
class Report:
    model: str
    threshold: float
    sites_seen_in_training: tuple[str, ...]
    sequences: tuple[Outcome, ...]
    fires: FireFigures
    false_alarms: FalseAlarmFigures
    frames: FrameFigures
    boxes: BoxFigures
    median_latency_ms: float
    places_unchecked: tuple[str, ...] = ()
    """The sequences that have an onset and no box, so that an alarm anywhere finds their fire."""


def evaluate(manifest: Manifest, replays: Sequence[Replay]) -> Report:
    outcomes = tuple(replay.outcome() for replay in replays)
    frames = [frame for replay in replays for frame in replay.frames]
    return Report(
        manifest.name,
        manifest.threshold,
        tuple(sorted({replay.sequence.site for replay in replays if manifest.has_seen(replay.sequence)})),
        outcomes,
        fire_figures(outcomes),
        false_alarm_figures(outcomes),
        frame_figures(frames),
        _box_figures(frames),
        1000 * statistics.median(frame.seconds for frame in frames),
        tuple(
            one.sequence.name
            for one in replays
            if one.sequence.onset_s is not None and not one.sequence.nearest_boxes(0)
        ),
    )


def fire_figures(outcomes: Sequence[Outcome]) -> FireFigures:
    fires = sum(outcome.has_fire for outcome in outcomes)
    delays = [outcome.delay_s or 0 for outcome in outcomes if outcome.found]
    from_onset = [outcome.delay_from_onset_s or 0 for outcome in outcomes if outcome.found]
    if not delays:
        return FireFigures(fires, 0, fires, 0, None, None, None, None)
    return FireFigures(
        fires,
        len(delays),
        fires - len(delays),
        delays.count(0),
        statistics.fmean(delays),
        statistics.median(delays),
        max(delays),
        statistics.fmean(from_onset),
        statistics.median(from_onset),
    )


def false_alarm_figures(outcomes: Sequence[Outcome]) -> FalseAlarmFigures:
    """Every false alarm, also those beside a fire, is charged to the smoke-free time. That errs high."""
    return false_alarm_rate(sum(one.false_alarms for one in outcomes), sum(one.clear_hours for one in outcomes))


def false_alarm_rate(count: int, hours: float) -> FalseAlarmFigures:
    if not hours:
        return FalseAlarmFigures(count, 0, None, None)
    low, high = poisson_interval(count)
    days = hours / 24
    return FalseAlarmFigures(count, hours, count / days, (low / days, high / days))


def frame_figures(frames: Sequence[ReplayedFrame]) -> FrameFigures:
    frames = [one for one in frames if one.label.has_smoke or one.label.is_clear]
    scores, is_smoke = [frame.score for frame in frames], [frame.label.has_smoke for frame in frames]
    point = operating_point([frame.smoke for frame in frames], is_smoke, sum(is_smoke), 1)
    flagged = [frame for frame in frames if frame.smoke]
    on_plume = sum(frame.is_on_plume(frame.detections[0].box) for frame in flagged if frame.detections)
    cells = sum(frame.cells_fired for frame in frames)
    return FrameFigures(
        len(frames),
        point.precision,
        point.recall,
        on_plume / max(sum(is_smoke), 1),
        sum(not frame.label.has_smoke for frame in flagged) / max(is_smoke.count(False), 1),
        point.f1,
        partial_auroc(scores, is_smoke),
        sum(frame.cells_on_plume for frame in frames) / cells if cells else None,
    )


def _box_figures(frames: Sequence[ReplayedFrame]) -> BoxFigures:
    """Frames whose smoke is not all boxed are left out."""
    return box_figures((frame.label.boxes, frame.found) for frame in frames if frame.label.is_complete)


def box_figures(
    pictures: Iterable[tuple[Sequence[Box], Sequence[Detection]]], least_iou: float = MATCHING_IOU
) -> BoxFigures:
    """From each picture's labels, and its detections with the best first."""
    scores, hits, positives = [], [], 0
    for boxes, detections in pictures:
        unmatched = list(boxes)
        positives += len(unmatched)
        for detection in detections:
            nearest = max(unmatched, key=detection.box.iou, default=None)
            hit = nearest is not None and detection.box.iou(nearest) >= least_iou
            if nearest and hit:
                unmatched.remove(nearest)
            scores.append(detection.score)
            hits.append(hit)
    curve = tuple(operating_point(scores, hits, positives, confidence) for confidence in CONFIDENCES)
    return BoxFigures(average_precision(scores, hits, positives), max(curve, key=lambda point: point.f1), curve)
