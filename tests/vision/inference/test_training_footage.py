import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from plumewatch.core.errors import ModelError
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg
from plumewatch.vision.inference.manifest import Manifest, digest_of_model, model_folder
from plumewatch.vision.inference.training_footage import TRAINING_FOOTAGE, TrainingFootage
from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence
from plumewatch.vision.model_import.importer import Claims, bring_in
from tests.support import footage


def sequence_in(folder, site="Ridge"):
    return LabelledSequence(
        folder.name, site, (), tuple(LabelledFrame(str(one), 0) for one in sorted(folder.iterdir()))
    )


def encoded_anew(file):
    return Picture.from_bytes(encode_jpeg(cv2.resize(cv2.imread(file), (480, 270), interpolation=cv2.INTER_AREA), 35))


def test_training_footage_is_known_when_shrunk_and_encoded_anew_and_another_view_is_not(tmp_path):
    trained = sequence_in(footage.write_folder(tmp_path / "trained", range(-2, 3)))
    TrainingFootage.of_sequences([trained]).write(tmp_path)
    known = TrainingFootage.read(tmp_path)
    assert all(known.has_picture(encoded_anew(frame.file)) for frame in trained.frames)
    assert known.has_part_of(replace(trained, site="Elsewhere"))
    assert not known.has_part_of(sequence_in(footage.write_folder(tmp_path / "other", range(-2, 3), fire=False)))


def test_a_black_picture_or_a_broken_file_is_nobodys_footage(tmp_path):
    (tmp_path / "black.jpg").write_bytes(encode_jpeg(np.zeros((240, 320, 3), np.uint8)))
    (tmp_path / "broken.jpg").write_bytes(b"no picture")
    assert not TrainingFootage.of_sequences([sequence_in(tmp_path)]).has_part_of(sequence_in(tmp_path))


def test_the_record_is_no_part_of_a_models_digest_and_a_damaged_one_is_refused(tmp_path):
    folder = shutil.copytree(model_folder("default"), tmp_path / "copy")
    (folder / TRAINING_FOOTAGE).write_bytes(b"damaged")
    assert digest_of_model(folder) == digest_of_model(model_folder("default"))
    with pytest.raises(ModelError, match="is damaged"):
        bring_in(str(folder), tmp_path / "scratch", Claims())


def test_a_model_with_no_record_has_the_shipped_one_for_the_sites_that_it_names(tmp_path):
    folder = footage.write_first_release_model(tmp_path / "first")
    assert set(TrainingFootage.of_model(folder).sites) == set(Manifest.read(folder).training_sites)
    shipped = model_folder("default")
    assert set(TrainingFootage.of_model(shipped).sites) == set(Manifest.read(shipped).training_sites)


def test_the_shipped_model_knows_each_sequence_that_it_trained_on_and_no_other(shared_data):
    known = TrainingFootage.of_model(model_folder("default"))

    def recognised(*patterns):
        middles = [sorted(folder.glob("*.jpg"))[2] for pattern in patterns for folder in shared_data.glob(pattern)]
        return {known.has_picture(encoded_anew(file)) for file in middles}

    assert recognised("figlib/*/*/", "figlib-more/*/", "clear/train/*/") == {True}
    assert recognised("clear/measure/*/") == {False}


def test_a_camera_named_after_a_folder_adds_no_piece_of_that_name_to_the_training_sites():
    manifest = Manifest.read(model_folder("default")).model_copy(update={"training_sites": ()})
    cameras = ["20180725_Cranston_hp-n-mobo-c", "lp-s-mobo-c"]
    learnt = manifest.having_learnt([LabelledSequence("a", "Old recordings", (), (), camera) for camera in cameras])
    assert learnt.training_sites == ("Old recordings", "lp")
