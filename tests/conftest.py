from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings

from plumewatch.vision.inference.detector import Detector
from tests.support.receivers import MailServer, Receiver

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The long files first, so that the short ones even out the workers at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/end_to_end/", "tests/training/")))


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("The real tower-camera data is not in ../shared/data.")
    return SHARED_DATA


@pytest.fixture(scope="session")
def detector():
    return Detector()


@pytest.fixture
def mail():
    with closing(MailServer()) as server:
        yield server


@pytest.fixture
def receiver():
    with closing(Receiver()) as server:
        yield server
