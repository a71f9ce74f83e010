import importlib.util
import os

import pytest

from plumewatch.vision.datasets.reader import read_dataset
from tests.support import footage

if not (os.environ.get("CI") or importlib.util.find_spec("torch")):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def sequence(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    return read_dataset(footage.write_labelled(folder, ["20260714_A_aa-n"], range(-5, 6)), folder)[0]
