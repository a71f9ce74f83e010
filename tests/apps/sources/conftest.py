from contextlib import closing

import pytest

from plumewatch.apps.sources.models import Connection
from plumewatch.core.encryption import encrypt
from plumewatch.workers.sources import feed
from plumewatch.workers.sources.certificate import own_certificate
from tests.support.devices import PASSWORD, USER, RtspCamera, WebCamera


@pytest.fixture
def device():
    with closing(WebCamera()) as camera:
        yield camera


@pytest.fixture
def try_out(api):
    def tried(url, source="snapshot", password=PASSWORD, **more):
        fields = {"source": source, "url": url, "username": USER, "password": password, "is_new": True}
        return api("admin").post("/api/v1/fleet/test/", fields | more).json()

    return tried


@pytest.fixture
def connect(camera, monkeypatch):
    """A camera's feed. It stores from the test's own thread, since no other can see into its transaction."""
    monkeypatch.setattr(feed, "with_database", lambda work: work())

    def connected(url="", **fields):
        login = {"encrypted_url": encrypt(url), "username": USER, "encrypted_password": encrypt(PASSWORD)}
        return feed.CameraFeed(Connection.objects.create(camera=camera, **login, **fields))

    return connected


@pytest.fixture(scope="package")
def certificate(tmp_path_factory):
    return own_certificate(tmp_path_factory.mktemp("certificate"), "localhost")


@pytest.fixture(scope="module")
def rtsp(tmp_path_factory, certificate):
    with closing(RtspCamera(tmp_path_factory.mktemp("rtsp"), certificate)) as camera:
        yield camera
