import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from plumewatch.training.augmentation.copy_paste import plume_clip
from plumewatch.training.experiments.cross_validation import cross_validate
from plumewatch.training.verifier.calibration import FittingData, refit_run
from plumewatch.training.verifier.examples import NEVER_RINGS, Example, examples_of, truth_of
from plumewatch.training.verifier.grafts import for_testing, for_training, refilmed
from plumewatch.training.verifier.regression import Features, fit_head
from plumewatch.vision.evaluation.replay import Replay, ReplayedFrame, replay
from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.manifest import Manifest, model_folder
from plumewatch.vision.inference.presets import Preset
from plumewatch.vision.inference.training_footage import TrainingFootage
from plumewatch.vision.inference.verifier import FEATURES
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence, Mark, Negative, Truth
from plumewatch.vision.tracking.alarm_decision import NetworkOutput
from plumewatch.vision.tracking.policy import Policy
from tests.support import footage
from tests.support.processes import run

PLUME, FLARE = Box(0.2, 0.4, 0.25, 0.46), Box(0.7, 0.4, 0.75, 0.46)


def quietly(*progress):
    pass


def scripted(site, fire, seed, tells=0):
    """A flare and then a plume, which the networks score alike. Only the feature `tells` parts them."""
    rng, frames = np.random.default_rng(seed), []
    for minute in range(20):
        box, marks = (PLUME, (Mark(1, PLUME),)) if minute >= 10 else (FLARE, ())
        label = LabelledFrame("", 60 * minute, Truth.SMOKE if marks else Truth.CLEAR, marks)
        features = rng.normal(0, 1, FEATURES).astype(np.float16)
        features[100 * tells : 100 * tells + 100] += 1 if marks else -1
        output = NetworkOutput(
            label.time_s, (Detection(box, rng.uniform(0.7, 0.9)),), describe=lambda _, own=features: own
        )
        frames.append(ReplayedFrame(label, label.boxes, 0, (), (), 0, 0, 0, output=output))
    return Replay(LabelledSequence(f"{site}{fire}", site, (fire,), tuple(one.label for one in frames)), tuple(frames))


def material_of(replays):
    return FittingData([Features.of(Example(one, True, True)) for one in replays], replays)


@pytest.fixture(scope="module")
def data():
    return material_of([scripted(site, f"{site}{turn}", [ord(site), turn]) for site in "abcd" for turn in range(3)])


def test_a_fitted_policy_rings_for_smoke_alone_on_a_site_that_it_has_not_seen(data):
    policy, new = data.policy(), scripted("new", "new", 99)
    before, after = (new.under(one).outcome() for one in (replace(policy, fitted=None, head=None), policy))
    assert (before.false_alarms, after.false_alarms, after.found) == (1, 0, True)
    assert after.delay_s < before.delay_s


def test_a_verifier_that_decides_is_asked_though_the_other_cues_doubt(data):
    policy = data.policy()
    doubting = policy.fitted.model_copy(update={"bias": policy.fitted.bias - 2})
    assert scripted("new", "new", 99).under(replace(policy, fitted=doubting)).outcome().found


def test_a_fold_has_no_say_in_its_own_head_rule_or_threshold(data):
    odd = [scripted("odd", "shared", 7, tells=1), scripted("a", "shared", 8, tells=1)]
    spoilt = material_of([*data.unseen, *odd])
    ours, theirs = data.policy(), spoilt.without([odd[0].sequence]).policy()
    assert (ours.threshold, ours.fitted) == (theirs.threshold, theirs.fitted)
    np.testing.assert_array_equal(ours.head.weights, theirs.head.weights)
    assert not np.array_equal(ours.head.weights, spoilt.policy().head.weights)


def test_too_little_gives_no_verifier():
    policy = material_of([scripted("a", "a", 0)]).policy()
    assert (policy.head, policy.fitted) == (None, None)


def test_tuning_a_head_learns_the_new_and_keeps_the_old(data):
    def margin(head, looks):
        odds = np.array([head.log_odds(one) for one in looks.features])
        return odds[looks.is_smoke].mean() - odds[~looks.is_smoke].mean()

    new = material_of([scripted("new", str(seed), seed, tells=1) for seed in range(5)]).looks
    tuned = fit_head(new[1:], start := fit_head(data.looks))
    assert margin(tuned, new[0]) > margin(start, new[0]) + 1
    assert margin(tuned, data.looks[0]) > 0.9 * margin(start, data.looks[0])


def test_only_what_is_known_is_learnt():
    made = scripted("a", "a", 0)
    clear, burning = made.frames[0], made.frames[12]
    unknown = replace(clear, label=clear.label._replace(truth=Truth.UNKNOWN, negatives=(Negative(FLARE, "glare", 1),)))
    rejected = replace(made, sequence=replace(made.sequence, frames=(unknown.label,)))
    assert [truth_of(made, burning, box) for box in (PLUME, PLUME.moved(0.06, 0), FLARE)] == [True, None, False]
    assert [truth_of(rejected, unknown, box) for box in (FLARE, PLUME)] == [False, None]


def test_staged_plumes_lie_where_their_labels_say(sequence, detector):
    clear = replace(sequence, frames=sequence.frames[:5])
    grafted = for_testing(np.random.default_rng(0), clear, [plume_clip(sequence)])
    assert replay(detector, clear, corruption=grafted).outcome().found
    bare, on_plume = detector.under(NEVER_RINGS), []
    for seed in range(4):
        frames = replay(bare, sequence, corruption=refilmed(np.random.default_rng(seed), sequence)).frames
        on_plume += [one.is_on_plume(one.found[0].box) for one in frames if one.label.marks and one.found]
        assert for_training(np.random.default_rng(seed), clear, [plume_clip(sequence)]).sequence.frames[0].is_clear
    assert np.mean(on_plume) > 0.8


def test_footage_that_is_only_measured_teaches_no_weight(sequence):
    measured = replace(sequence, name="other", site="other", frames=sequence.frames[:4])
    data = FittingData.gather({model_folder("default"): [sequence, measured]}, Preset(steps=2), quietly, [measured])
    assert {one.site for one in data.sequences} == {sequence.site}
    assert [one.sequence for one in data.unseen] == [sequence, measured]


def test_a_night_in_the_footage_leaves_the_days_examples_as_they_were(sequence, tmp_path):
    Image.new("RGB", footage.SIZE, (4, 4, 4)).save(dark := tmp_path / "night.jpg")
    first, detector = sequence.frames[0], Detector().under(NEVER_RINGS)
    night = first._replace(file=str(dark), time_s=first.time_s - 3600)
    plain, with_night = (
        examples_of(detector, [replay(detector, one)], quietly, most=0)[0].looks()
        for one in (sequence, replace(sequence, frames=(night, *sequence.frames)))
    )
    assert len(with_night) == len(plain) > 0


def test_footage_with_no_fire_gets_its_rate_and_its_grafts(sequence):
    clear = replace(sequence, name="clear", site="clear", fires=(), frames=sequence.frames[:5])
    report = cross_validate({model_folder("default"): [sequence, clear]}, [], quietly)
    [site] = report.clear_sites
    assert (report.starts[0].fires.found, site.false_alarms.count, site.grafts.fires) == (1, 0, 4)
    assert report.real_days.clear_hours == pytest.approx(4 / 60)
    assert site.grafts.found > 0


@pytest.mark.parametrize("is_first_release", [False, True])
def test_going_on_from_a_model_keeps_its_kind(tmp_path, is_first_release):
    start = footage.write_first_release_model(tmp_path / "old") if is_first_release else model_folder("default")
    data = footage.write_labelled(tmp_path / "data", ["20260714_A_lp-n"], range(-5, 6))
    done = run("train", data, "--start-from", start, "--out", tmp_path / "more", "--steps", 2)
    assert done.returncode == 0, done.stderr
    kind = {"enlarges", "verifier", "rule", "threshold", "candidate_threshold"}
    assert Detector(str(tmp_path / "more")).manifest.model_dump(include=kind) == Manifest.read(start).model_dump(
        include=kind
    )


def test_footage_that_a_verifier_is_refitted_on_is_known_beside_what_the_networks_trained_on(
    sequence, tmp_path, monkeypatch
):
    shutil.copytree(model_folder("default"), folder := tmp_path / "run")
    before, policy = TrainingFootage.of_model(folder), Policy.of(Manifest.read(folder), folder)
    # One sequence is too little to fit a head on.
    monkeypatch.setattr(FittingData, "policy", lambda data: policy)
    shutil.copytree(folder, fold := tmp_path / "fold")
    refit_run(folder, {fold: [sequence]}, Preset(steps=1), quietly, ())
    after, of_fold = TrainingFootage.of_model(folder), TrainingFootage.of_model(fold)
    assert [one.has_part_of(sequence) for one in (before, after, of_fold)] == [False, True, False]
    assert set(TrainingFootage.read(folder).sites) == {*TrainingFootage.read(fold).sites, sequence.site}


def test_refitting_keeps_the_networks_and_tests_on_clear_footage(tmp_path):
    data = footage.write_labelled(tmp_path / "data", ["20260714_A_aa-n", "20260714_B_bb-n"], range(-5, 7))
    footage.write_folder(tmp_path / "clear/hill-1", range(4), fire=False)
    footage.write_folder(tmp_path / "clear/hill-2", range(4), fire=False)
    for number in "12":
        shutil.copytree(model_folder("default"), tmp_path / "run/folds" / number)
    command = ["cross-validate", data, "--measure", tmp_path / "clear", "--out", tmp_path / "run", "--folds", 2]
    done = run(*command, "--refit", "--steps", 1)
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "run/cross-validation.json").read_text())
    assert [(one["site"], one["frames"]) for one in report["clear_sites"]] == [("hill", 8)]
    assert (tmp_path / "run/folds/1/yolo.onnx").read_bytes() == (model_folder("default") / "yolo.onnx").read_bytes()
    assert "labelled as having smoke" in run(*command, "--clear", data, "--trained").stderr
