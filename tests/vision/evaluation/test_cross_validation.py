from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumewatch.core.errors import InputError
from plumewatch.vision.datasets.reader import read_dataset
from plumewatch.vision.evaluation.corruptions import CORRUPTIONS
from plumewatch.vision.evaluation.folds import a_third_held_out, folds_by_site, held_out_by_model
from plumewatch.vision.evaluation.pyronear_vote import voted
from plumewatch.vision.evaluation.replay import Replay, ReplayedFrame, replay
from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.inference.manifest import model_folder
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence, Mark, Truth
from tests.support import footage

PLUME = Box(0.4, 0.4, 0.5, 0.5)


def burning(site, fire):
    return LabelledSequence(
        f"{site}{fire}", site, (str(fire),), (LabelledFrame("", 0, Truth.SMOKE, (Mark(1, PLUME),)),)
    )


@pytest.fixture(scope="module")
def sequence(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    return read_dataset(footage.write_labelled(folder, ["20260714_A_aa-n"], range(-6, 15)), folder)[0]


def test_a_third_is_whole_sites_and_other_views_of_their_fires_are_dropped():
    pairs = [("a", 1), ("a", 2), ("a", "shared"), ("b", "shared"), ("b", 3), ("c", 4)]
    [fold] = a_third_held_out([burning(*pair) for pair in pairs])
    assert [one.name for one in fold.held_out] == ["bshared", "b3"]
    assert [one.name for one in fold.kept] == ["a1", "a2", "c4"]


@given(st.sets(st.tuples(st.sampled_from("abcde"), st.integers(0, 6)), max_size=20), st.integers(2, 5))
def test_every_sequence_is_held_out_once_from_all_that_shares_its_site_or_fire(pairs, count):
    sequences = [burning(*pair) for pair in sorted(pairs)] + [burning(site, site) for site in "abcde"]
    folds = folds_by_site(sequences, count)
    assert sorted(one.name for fold in folds for one in fold.held_out) == sorted(one.name for one in sequences)
    for fold in folds:
        assert not any(
            one.site == other.site or one.fires == other.fires for one in fold.kept for other in fold.held_out
        )


def test_too_few_sites_or_fires_are_named():
    with pytest.raises(InputError, match="3 folds need as many sites"):
        folds_by_site([burning("a", 1), burning("b", 2)], 3)
    with pytest.raises(InputError, match="Holding out a leaves no fire"):
        folds_by_site([burning("a", 1), burning("b", 1)], 2)


@pytest.mark.parametrize(
    ("scores", "opens_at"),
    [
        ([0.6, 0.6, 0.6, 0.6], [2]),
        ([0.9, 0.9], []),
        ([0.5, 0.5, 0.5, 0.5], [3]),
        ([0.9, 0, 0, 0, 0, 0.9, 0.9], []),
        ([0.04] * 3 + [0.8, 0.8], []),
        ([0.9] * 3 + [0] * 8 + [0.9] * 3, [2]),
        ([0.9] * 3 + [0] * 20 + [0.9] * 3, [2, 25]),
    ],
)
def test_pyronears_vote(scores, opens_at):
    frames = tuple(
        ReplayedFrame(LabelledFrame("", 60 * minute), (), 0, (Detection(PLUME, score),), (), 0, 0, 0)
        for minute, score in enumerate(scores)
    )
    after = voted(Replay(burning("a", 1), frames), 1.5)
    assert [minute for minute, frame in enumerate(after.frames) if frame.opened] == opens_at


def test_tracking_a_replay_again_at_its_own_threshold_changes_nothing(detector, sequence):
    first = replay(detector, sequence, corruption=CORRUPTIONS["preset-error"])
    assert first.at_threshold(detector.manifest.threshold) == first


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_a_simulated_fire_is_found_under_every_corruption(detector, sequence, name):
    shortened = replace(sequence, frames=sequence.frames[2:15]) if name == "every-second" else sequence
    outcome = replay(detector, shortened, corruption=CORRUPTIONS[name]).outcome()
    assert (outcome.found, outcome.false_alarms) == (True, 0)


def test_a_site_that_every_fold_has_seen_is_refused(sequence):
    with pytest.raises(InputError, match="Every fold trained on the site hp"):
        held_out_by_model([model_folder("default")], [replace(sequence, site="hp")])


def test_an_onset_with_no_box_is_a_fire_that_counts_from_there(detector, sequence):
    frames = tuple(one._replace(marks=(), truth=Truth.UNBOXED) if one.has_smoke else one for one in sequence.frames)
    outcome = replay(detector, replace(sequence, frames=frames)).outcome()
    assert (outcome.found, outcome.false_alarms, outcome.delay_s) == (True, 0, outcome.delay_from_onset_s)


def test_footage_with_no_fire_does_not_push_more_fires_into_the_third():
    fires = [burning(site, site) for site in "abcdef"]
    clear = [LabelledSequence(site, site, (), (LabelledFrame("", 0, Truth.CLEAR),)) for site in "ghijklmno"]
    [fold], [alone] = a_third_held_out(fires + clear), a_third_held_out(fires)
    assert (fold.sites[:2], len(fold.sites)) == (alone.sites, 5)
