"""All of a model that comes after its networks, so that a replay can try another on the same detections."""

from dataclasses import dataclass
from pathlib import Path

from plumewatch.vision.inference.manifest import Manifest
from plumewatch.vision.inference.odds import shifted
from plumewatch.vision.inference.verifier import Head
from plumewatch.vision.tracking.rule import DOUBTED_RUNNING_MEAN, RUNNING_MEAN, Rule

SENSITIVITIES = range(-2, 3)
FITTED_LEVEL, RUNNING_MEAN_LEVEL = 0.6, 0.3
"""One level of sensitivity, in log-odds."""


@dataclass(frozen=True)
class Policy:
    threshold: float
    fitted: Rule | None = None
    head: Head | None = None
    learns_nuisances: bool = False

    @classmethod
    def of(cls, manifest: Manifest, folder: Path) -> "Policy":
        head = Head.read(folder / manifest.verifier) if manifest.verifier else None
        return cls(manifest.threshold, manifest.rule, head, manifest.learns_nuisances)

    @property
    def rule(self) -> Rule:
        return self.fitted or (DOUBTED_RUNNING_MEAN if self.learns_nuisances else RUNNING_MEAN)

    def raised(self, score: float, levels: float) -> float:
        return shifted(score, levels * (FITTED_LEVEL if self.fitted else RUNNING_MEAN_LEVEL))

    def threshold_at(self, sensitivity: int) -> float:
        """Counted from the model's own, so that a choice outlasts the model."""
        return self.raised(self.threshold, -sensitivity)
