import httpx
import pytest
from django.test import Client

from plumewatch.apps.edge.services import add_box
from plumewatch.workers.edge.uplink import client_for


@pytest.fixture
def tower(camera):
    """The server's record of a camera that is behind a box."""
    return camera.site.cameras.create(name="tower", azimuth=90, fov=60)


@pytest.fixture
def box(tower):
    """A box's own HTTP client, joined straight to the server's views."""

    def serve(request):
        headers = {"Authorization": request.headers["Authorization"]}
        kind = request.headers.get("Content-Type", "")
        answer = Client().generic(request.method, request.url.path, request.read(), kind, headers=headers)
        return httpx.Response(answer.status_code, content=answer.content)

    usual = client_for("https://testserver", add_box(cameras=[tower], by=None))
    return httpx.Client(base_url=usual.base_url, headers=usual.headers, transport=httpx.MockTransport(serve))
