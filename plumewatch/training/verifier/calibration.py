"""Gives trained networks their verifier, decision rule and threshold. Each is set on sites that the one before it
has not learnt from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from plumewatch.core.progress import Progress
from plumewatch.training.verifier.examples import NEVER_RINGS, examples_of
from plumewatch.training.verifier.regression import Features, fit_head, fit_rule
from plumewatch.vision.datasets.inputs import no_distances
from plumewatch.vision.evaluation.folds import site_groups
from plumewatch.vision.evaluation.replay import Replay, replay_all
from plumewatch.vision.evaluation.thresholds import UNCALIBRATED, choose_threshold
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.manifest import MANIFEST, Manifest
from plumewatch.vision.inference.presets import Preset
from plumewatch.vision.inference.training_footage import TrainingFootage
from plumewatch.vision.inference.verifier import Head
from plumewatch.vision.labels.records import LabelledSequence
from plumewatch.vision.tracking.policy import Policy

HEAD_FILE, INNER_FOLDS = "verifier.npz", 4
MOST_STAGED = {"full": 700, "small": 150}


@dataclass(frozen=True)
class FittingData:
    looks: list[Features]
    unseen: list[Replay]
    """As filmed, by networks that have not seen them. They set the threshold."""

    @classmethod
    def gather(
        cls,
        models: Mapping[Path, Sequence[LabelledSequence]],
        preset: Preset,
        progress: Progress,
        measured: Sequence[LabelledSequence] = (),
    ) -> "FittingData":
        """Each model replays its sequences. No weight learns from those that are also in `measured`."""
        looks, unseen, total = list[Features](), list[Replay](), sum(map(len, models.values()))
        most = min(MOST_STAGED[preset.budget], preset.steps or MOST_STAGED["full"])
        for model, sequences in models.items():
            detector = Detector(str(model)).under(NEVER_RINGS)
            filmed = replay_all(detector, sequences, no_distances, "Replaying for the verifier", progress)
            taught = [one for one in filmed if one.sequence not in measured]
            examples = examples_of(detector, taught, progress, seed=preset.seed, most=most * len(sequences) / total + 1)
            looks += map(Features.of, examples)
            unseen += [one for one in filmed if not detector.manifest.has_seen(one.sequence)]
        return cls(looks, unseen)

    def without(self, held_out: Sequence[LabelledSequence]) -> "FittingData":
        """Nothing of those sites, and no other view or graft of their fires."""
        sites, fires = {one.site for one in held_out}, {fire for one in held_out for fire in one.fires}

        def is_apart(one: Replay) -> bool:
            return one.sequence.site not in sites and fires.isdisjoint(one.sequence.fires)

        return FittingData(
            [one for one in self.looks if is_apart(one.example.replay)], list(filter(is_apart, self.unseen))
        )

    @property
    def sequences(self) -> list[LabelledSequence]:
        """Those that a head learns from."""
        return [one.example.replay.sequence for one in self.looks]

    def policy(self) -> Policy:
        """With too little to fit a verifier on, the networks' running mean decides."""
        policy, head = Policy(UNCALIBRATED, learns_nuisances=True), fit_head(self.looks)
        heads: dict[str, Head | None] = {}

        real = [one.example.replay.sequence for one in self.looks if one.example.is_real]
        for sites in site_groups(real, INNER_FOLDS):
            heads |= dict.fromkeys(sites, fit_head(self.without([one for one in real if one.site in sites]).looks))
        unseen = [one.example for one in self.looks if one.example.is_unseen]
        if head and (rule := fit_rule([(one, own) for one in unseen if (own := heads[one.replay.sequence.site])])):
            policy = replace(policy, fitted=rule, head=head)
        replays = [
            replace(one, policy=replace(policy, head=policy.head and (heads.get(one.sequence.site) or head)))
            for one in self.unseen
        ]
        has_fires = any(one.sequence.first_seen_s is not None for one in replays)
        return replace(policy, threshold=choose_threshold(replays)) if has_fires else policy


def calibrate_folds(
    held_out_sets: Mapping[Path, Sequence[LabelledSequence]],
    preset: Preset,
    progress: Progress,
    measured: Sequence[LabelledSequence] = (),
) -> FittingData:
    """Each fold gets a policy that owes nothing to its held-out sequences. Gives the data of all the folds."""
    data = FittingData.gather(held_out_sets, preset, progress, measured)
    for done, (folder, held_out) in enumerate(held_out_sets.items()):
        progress("Fitting the folds' verifiers", done, len(held_out_sets))
        _rewrite(folder, data.without(held_out))
    return data


def refit_run(
    run: Path,
    held_out_sets: Mapping[Path, Sequence[LabelledSequence]],
    preset: Preset,
    progress: Progress,
    measured: Sequence[LabelledSequence],
) -> None:
    """A run's folds, and its model of all sites if that is there."""
    data = calibrate_folds(held_out_sets, preset, progress, measured)
    if (run / MANIFEST).exists():
        _rewrite(run, data)


def _rewrite(folder: Path, data: FittingData) -> None:
    policy, manifest = data.policy(), Manifest.read(folder)
    if learnt := data.sequences if policy.head else []:
        (TrainingFootage.read(folder) + TrainingFootage.of_sequences(learnt)).write(folder)
    with_policy(manifest.having_learnt(learnt), folder, policy).write(folder)


def with_policy(manifest: Manifest, folder: Path, policy: Policy) -> Manifest:
    """The head goes into the folder. The manifest is left to the caller to write."""
    if policy.head:
        policy.head.write(folder / HEAD_FILE)
    facts = {"verifier": policy.head and HEAD_FILE, "rule": policy.fitted, "threshold": policy.threshold}
    return Manifest.model_validate(dict(manifest) | facts)
