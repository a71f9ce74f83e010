"""Whether a view's pictures are as they usually are. A fault must last to be named, and so must its end."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum

from plumewatch.vision.health.image_stats import (
    FEATURELESS_BELOW,
    SAME_SCENE,
    Glance,
    ImageStats,
    blend,
    likeness_nearby,
)
from plumewatch.vision.health.stillness import is_unchanged

LEARNS_OVER_S = 1800.0
COVERED_BELOW, SUDDEN_FROM, BLURRED_BELOW, SMEARED_FROM = 0.25, 0.6, 0.45, 0.15
LEAST_FRAMES, CLOSE_LOOK_EVERY_S = 3, 20
LOOKS_FROZEN_AFTER_S = 480
Comparison = Callable[[bytes, bytes], bool]
"""Of two fingerprints."""


class Fault(StrEnum):
    NONE = ""
    COVERED = "covered"
    STUCK = "stuck"
    MOVED = "moved"
    BLURRED = "blurred"
    FROZEN = "frozen"


MUST_LAST_S = {
    Fault.NONE: 60,
    Fault.COVERED: 300,
    Fault.STUCK: 60,
    Fault.MOVED: 180,
    Fault.BLURRED: 300,
    Fault.FROZEN: 120,
}


@dataclass(frozen=True)
class Condition:
    usual: ImageStats
    latest: ImageStats
    time_s: float
    fault: Fault = Fault.NONE
    seen: Fault = Fault.NONE
    """What the latest frames look like, which may not have lasted yet."""
    seen_frames: int = 0
    seen_since_s: float = 0.0
    still: bytes = b""
    """The fingerprint of the last picture that showed any change."""
    still_since_s: float = 0.0

    @classmethod
    def start(cls, look: ImageStats, time_s: float) -> "Condition":
        kept = replace(look, fingerprint=b"")
        return cls(kept, kept, time_s, seen_since_s=time_s, still=look.fingerprint, still_since_s=time_s)

    def may_skip(self, glance: Glance, time_s: float) -> bool:
        """Whether a frame needs no closer look: all was well just now, and it is not covered."""
        is_well = self.seen is Fault.NONE and self.fault is Fault.NONE
        is_covered = _is_blank(self.usual, glance) or glance.detail < COVERED_BELOW * self.usual.detail
        return is_well and 0 <= time_s - self.time_s < CLOSE_LOOK_EVERY_S and not is_covered

    def after(
        self, look: ImageStats, time_s: float, *, is_stuck: bool = False, is_same: Comparison = is_unchanged
    ) -> "Condition":
        is_still = is_same(self.still, look.fingerprint)
        still, still_since_s = (self.still, self.still_since_s) if is_still else (look.fingerprint, time_s)
        look = replace(look, fingerprint=b"")
        # A view that began in fog has yet to learn its scene.
        usual = look if self.usual.is_featureless else self.usual
        seen = _fault_in(usual, look, is_stuck=is_stuck, is_frozen=time_s - still_since_s >= LOOKS_FROZEN_AFTER_S)
        frames, since_s = (self.seen_frames + 1, self.seen_since_s) if seen is self.seen else (1, time_s)
        has_lasted = frames >= LEAST_FRAMES and abs(time_s - since_s) >= MUST_LAST_S[seen]
        is_sudden = (
            seen is Fault.COVERED and self.seen is Fault.NONE and self.latest.detail >= SUDDEN_FROM * usual.detail
        )
        if seen is Fault.NONE:
            usual = _learn(usual, look, min(1 - math.exp(-abs(time_s - self.time_s) / LEARNS_OVER_S), 0.3))
        fault = seen if has_lasted or (is_sudden and not usual.is_featureless) else self.fault
        return Condition(usual, look, time_s, fault, seen, frames, since_s, still, still_since_s)


def _is_blank(usual: ImageStats, look: ImageStats | Glance) -> bool:
    return look.detail < FEATURELESS_BELOW or look.smear - usual.smear >= SMEARED_FROM


def _fault_in(usual: ImageStats, look: ImageStats, *, is_stuck: bool, is_frozen: bool) -> Fault:
    if _is_blank(usual, look):
        return Fault.COVERED
    if is_frozen:
        return Fault.FROZEN
    if is_stuck:
        return Fault.STUCK
    is_same_scene = likeness_nearby(usual.signature, look.signature) >= SAME_SCENE
    if look.detail < COVERED_BELOW * usual.detail:
        return Fault.COVERED
    if look.sharpness < BLURRED_BELOW * usual.sharpness:
        return Fault.BLURRED
    # Fog hides the scene too, so only a picture with its full detail can show another.
    return Fault.NONE if is_same_scene or look.detail < 0.5 * usual.detail else Fault.MOVED


def _learn(usual: ImageStats, look: ImageStats, weight: float) -> ImageStats:
    def towards(old: float, new: float) -> float:
        return old + weight * (new - old)

    return replace(
        usual,
        detail=towards(usual.detail, look.detail),
        sharpness=towards(usual.sharpness, look.sharpness),
        smear=towards(usual.smear, look.smear),
        signature=blend(usual.signature, look.signature, max(weight, 0.02)),
    )
