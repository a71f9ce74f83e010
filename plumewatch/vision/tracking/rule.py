"""The decision rule: from what is known of a track to the chance that it is smoke."""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from plumewatch.vision.inference.odds import score_of


class Cues(NamedTuple):
    latest: float
    """The networks' log-odds in this frame."""
    previous: float
    """The same at the look before."""
    evidence: float
    """The log-odds of the running mean of their scores."""
    verifier: float
    """The running mean of its log-odds; 0 before it has looked."""
    smallness: float
    """0 from 400 pixels up, and 2 for a speck."""
    company: float
    """Up to 2, as the networks see smoke elsewhere in this frame too. Fog comes in many wisps, and a fire alone."""
    young: float
    """1 as the view's memory begins, which cannot yet tell smoke from what always moves."""
    restless: float
    """Up to 1, as other places flicker too."""
    habit: float
    """Up to 1, as this place usually flickers."""


class Rule(BaseModel):
    """A logistic regression, with a weight for each cue."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    bias: FiniteFloat = 0
    latest: FiniteFloat = 0
    previous: FiniteFloat = 0
    evidence: FiniteFloat = 0
    verifier: FiniteFloat = 0
    smallness: FiniteFloat = 0
    company: FiniteFloat = 0
    young: FiniteFloat = 0
    restless: FiniteFloat = 0
    habit: FiniteFloat = 0
    verifies_from: float = Field(default=0, ge=0, lt=1)
    """The verifier is spared the tracks that score less without it."""

    def score(self, cues: Cues) -> float:
        return score_of(self.bias + sum(getattr(self, name) * cue for name, cue in cues._asdict().items()))


RUNNING_MEAN = Rule(evidence=1)
DOUBTED_RUNNING_MEAN = Rule(evidence=1, smallness=-0.4, young=-1, restless=-0.4, habit=-0.8)
"""These two serve models that have no rule of their own."""
