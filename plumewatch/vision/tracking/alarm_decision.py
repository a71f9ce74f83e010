"""From what the networks found in a frame to alarms. A replay can repeat it under any policy."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from plumewatch.vision.channels.memory import Restart
from plumewatch.vision.health.glows import Glow
from plumewatch.vision.imaging.arrays import Vector
from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.inference.odds import EVEN_ODDS, log_odds, shifted
from plumewatch.vision.inference.verifier import Head, appearance_of
from plumewatch.vision.tracking.nuisances import Nuisances
from plumewatch.vision.tracking.policy import SENSITIVITIES, Policy
from plumewatch.vision.tracking.precedents import CONFIRMATION_LEVELS, OUTGROWN_AT, Verdicts, no_verdicts
from plumewatch.vision.tracking.rule import Cues
from plumewatch.vision.tracking.tracker import SEEN_OVER_S, Hold, Track, Tracked, Tracker, track

WEAKEST_VERIFIED, UNSEEN = 0.4, 0.2
"""Scores of the networks."""
VERIFIER_HALF_LIFE_S, SPECK_PX = 60.0, 400
LONGEST_HOLD_S = 30 * 60.0


@dataclass(frozen=True, slots=True)
class NetworkOutput:
    time_s: float
    detections: tuple[Detection, ...]
    restart: Restart | None = None
    shift: tuple[float, float] = (0, 0)
    pixels: float = math.inf
    """The area that the frame was worked on at."""
    describe: Callable[[Box], Vector] | None = field(default=None, compare=False)
    """The verifier's features of a box. Each costs as much as several whole frames."""
    glows: tuple[Glow, ...] = ()
    shows_smoke: bool = True
    """False if the networks were not run, as at night."""


class Verified(NamedTuple):
    """One look of the verifier at a track."""

    track: Track
    box: Box
    cues: Cues
    features: Vector


class AlarmDecision(NamedTuple):
    tracked: Tracked
    verified: list[Verified]
    rung: tuple[Track, ...]
    """The alarms that opened with no hold, or whose hold ended."""

    @property
    def appearances(self) -> dict[int, Vector]:
        """By the number of the alarm."""
        alarms = {one.number: one.alarm for one in self.tracked.tracker.tracks}
        return {alarm: appearance_of(one.features) for one in self.verified if (alarm := alarms.get(one.track.number))}


def decide(
    tracker: Tracker, output: NetworkOutput, policy: Policy, sensitivity: int = 0, verdicts: Verdicts = no_verdicts
) -> AlarmDecision:
    # Boxes are fractions of the frame, so tracks outlive a new size; they mean nothing once the camera has moved.
    tracker = tracker.emptied() if output.restart is Restart.MOVED else tracker.moved(*output.shift)
    nuisances, threshold = (
        tracker.nuisances.afresh() if output.restart else tracker.nuisances,
        policy.threshold_at(sensitivity),
    )
    scorer = _Scorer(output, policy, threshold, nuisances, verdicts)
    # A glow is plainly there, however unlike a fire it is, so it keeps an alarm open.
    glows = [Detection(one.box, max(EVEN_ODDS, threshold, scorer.score_of(one))) for one in output.glows]
    found = [*output.detections, *glows]
    tracked = track(tracker, found, output.time_s, threshold, scorer, is_fitted=bool(policy.fitted))
    if policy.learns_nuisances and output.shows_smoke:
        nuisances = nuisances.after(output.detections, 0 if output.restart else tracker.since(output.time_s))
    ringing = {one.alarm for one in tracker.tracks if not one.hold}
    rung = tuple(one for one in tracked.tracker.tracks if one.alarm and not one.hold and one.alarm not in ringing)
    return AlarmDecision(replace(tracked, tracker=replace(tracked.tracker, nuisances=nuisances)), scorer.verified, rung)


@dataclass
class _Scorer:
    output: NetworkOutput
    policy: Policy
    threshold: float
    nuisances: Nuisances
    verdicts: Verdicts
    verified: list[Verified] = field(default_factory=list)

    def __call__(self, one: Track, best: Detection) -> Track:
        if best in self.output.detections:
            one = replace(self._as_smoke(one, best), is_glow=False)
        glows = (glow for glow in self.output.glows if glow.box.overlaps(one.box))
        glow = max(glows, key=lambda glow: glow.odds, default=None)
        if not glow or (score := self.score_of(glow)) <= one.score:
            return one
        # A glow comes with its past, so it has lasted already. Verdicts on smoke say nothing of it.
        first_seen_s = one.first_seen_s if one.alarm else min(one.first_seen_s, glow.since_s)
        hold = one.hold if score < self.threshold else None
        return replace(one, score=score, first_seen_s=first_seen_s, hold=hold, is_glow=True)

    def score_of(self, glow: Glow) -> float:
        """On the model's own scale, so that one sensitivity serves by day and by night."""
        return shifted(self.policy.threshold, glow.odds)

    def _as_smoke(self, one: Track, best: Detection) -> Track:
        policy, since_s = self.policy, abs(self.output.time_s - one.looked_s)
        # A rule is fitted on frames that differ, so a video gives it no more chances than that.
        if policy.fitted and since_s < SEEN_OVER_S:
            return one
        cues, appearance = self._cues(one, best), None
        if policy.fitted:
            one = replace(one, looked_s=self.output.time_s, looked_score=best.score)
        if one.alarm and not one.hold:
            return replace(one, score=policy.rule.score(cues))
        if policy.head:
            cues, appearance = self._verify(policy.head, one, best, cues, since_s)
            one = one if appearance is None and one.verifier is None else replace(one, verifier=cues.verifier)
        score = policy.rule.score(cues)
        if not one.has_lasted or (policy.head and appearance is None):
            # It may not ring yet, at any sensitivity, and its score must not say otherwise.
            return replace(one, score=min(score, 0.99 * policy.threshold_at(max(SENSITIVITIES))))
        return self._after_verdicts(replace(one, score=score), appearance)

    def _verify(
        self, head: Head, one: Track, best: Detection, cues: Cues, since_s: float
    ) -> tuple[Cues, Vector | None]:
        """Only if it may be about to ring. Its earlier opinion fades either way, so no veto lasts."""
        kept = max(0.5 ** (since_s / VERIFIER_HALF_LIFE_S), 0.25)
        cues, rule, describe = cues._replace(verifier=kept * cues.verifier), self.policy.rule, self.output.describe
        if not (
            describe and one.has_lasted and best.score >= WEAKEST_VERIFIED and rule.score(cues) >= rule.verifies_from
        ):
            return cues, None
        features, share = describe(best.box), 1 if one.verifier is None else 1 - kept
        cues = cues._replace(verifier=cues.verifier + share * head.log_odds(features))
        self.verified.append(Verified(one, best.box, cues, features))
        return cues, appearance_of(features)

    def _cues(self, one: Track, best: Detection) -> Cues:
        area_px = min(max(best.box.area * self.output.pixels, 1), SPECK_PX) if best.box.area else 1
        return Cues(
            latest=log_odds(best.score),
            previous=log_odds(max(one.looked_score, UNSEEN)),
            evidence=log_odds(one.evidence),
            verifier=one.verifier or 0,
            smallness=min(math.log(SPECK_PX / area_px), 2),
            company=min(math.log1p(sum(other.score for other in self.output.detections if other != best)), 2),
            young=self.nuisances.youth,
            restless=self.nuisances.restlessness(best.box),
            habit=self.nuisances.habit(best.box),
        )

    def _after_verdicts(self, one: Track, appearance: Vector | None) -> Track:
        """One that is like a fire rings sooner. One that is like rejected alarms opens its own, but on hold."""
        time_s, levels = self.output.time_s, 0.0
        if self.policy.raised(one.score, CONFIRMATION_LEVELS) < self.threshold:
            return one
        hold = one.hold
        has_given_way = hold and (
            one.box.area >= OUTGROWN_AT * hold.area or abs(time_s - hold.since_s) >= LONGEST_HOLD_S
        )
        if self.policy.learns_nuisances and not has_given_way:
            levels = self.verdicts(one.box, appearance).levels
        if (taught := self.policy.raised(one.score, levels)) >= self.threshold:
            return replace(one, score=max(one.score, taught), hold=None)
        return one if one.hold or one.score < self.threshold else replace(one, hold=Hold(time_s, one.box.area))
