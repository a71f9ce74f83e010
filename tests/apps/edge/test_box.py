"""A box's side. `camera` is the box's own; the stand-in server checks what it gets against the protocol."""

import email
import shutil
from datetime import timedelta

import httpx
import pytest
from django.db.models import F

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.alarms.suppression.models import Suppression
from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.edge.models import Upload
from plumewatch.apps.edge.protocol import CameraSetup, FrameFacts, Orders, Receipt, Report
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.registry.detectors import promoted_for
from plumewatch.apps.registry.models import Deployment, StoredModel
from plumewatch.apps.registry.storage import register
from plumewatch.apps.sources.models import Connection
from plumewatch.core import storage
from plumewatch.core.errors import InputError
from plumewatch.vision.inference.manifest import Manifest, model_folder
from plumewatch.workers.edge import health, outbox, setup
from plumewatch.workers.edge.uplink import Uplink
from tests.support import footage

WHOLE_VIEW = [[0, 0], [1, 0], [1, 1], [0, 1]]


class Server:
    def __init__(self):
        self.frames, self.reports, self.orders = [], [], Orders(revision="1")
        self.is_reachable, self.rings, self.status = True, True, 200

    def __call__(self, request):
        if not self.is_reachable:
            raise httpx.ConnectError("No route")
        if request.url.path == "/report/":
            self.reports.append(Report.model_validate_json(request.content))
            return httpx.Response(200, content=self.orders.model_dump_json())
        form = email.message_from_bytes(
            f"Content-Type: {request.headers['Content-Type']}\n\n".encode() + request.read()
        )
        self.frames.append(facts := FrameFacts.model_validate_json(form.get_payload(0).get_payload()))
        receipt = Receipt(ringing=[one.track for one in facts.plumes if self.rings])
        return httpx.Response(self.status, content=receipt.model_dump_json())

    def call(self):
        """By a box that has just been switched on, and so knows only what is in its database."""
        uplink = Uplink(httpx.Client(base_url="https://server", transport=httpx.MockTransport(self)), {})
        uplink.report()
        uplink.send()

    def minutes(self):
        return [round((one.captured_at - footage.NOON).total_seconds() / 60) for one in self.frames]


@pytest.fixture
def server():
    return Server()


def setup_of(camera, **fields):
    site = {"latitude": 40, "longitude": -8}
    return CameraSetup(**{"id": camera.pk, "name": camera.name, "site": site, "camera": {}, "model": ""} | fields)


def let_pass(span):
    Frame.objects.update(received_at=F("received_at") - span)
    Alarm.objects.update(heard_at=F("heard_at") - span)


def test_an_alarm_goes_first_then_its_latest_frame_then_the_minutes_before(alarm, server):
    server.call()
    opened = round((alarm.opened_at - footage.NOON).total_seconds() / 60)
    assert server.minutes() == [opened, *(minute for minute in range(6, -5, -1) if minute != opened)]
    [plume] = server.frames[1].plumes
    assert (plume.box, plume.model, plume.first_seen_at) == (alarm.box, alarm.model, alarm.first_seen_at)
    server.call()
    assert len(server.frames) == 11


def test_hours_without_a_link_lose_no_alarm_and_the_newest_goes_first(watch, server):
    server.is_reachable = False
    for days in (0, 1):
        watch(range(-4, 7), days=days)
        server.call()
        let_pass(timedelta(hours=2))
        outbox.clear_old_frames()
    server.is_reachable = True
    server.call()
    opened = list(Alarm.objects.order_by("-id").values_list("opened_at", flat=True))
    assert [one.captured_at for one in server.frames[:2]] == opened
    assert len({one.plumes[0].track for one in server.frames[:2]}) == 2
    assert len(server.frames) == 22

    outbox.clear_old_frames()
    assert len(list(storage.store().names(f"frames/{Alarm.objects.first().view_id}"))) == 1


def test_a_masked_plume_still_goes_but_its_lead_in_only_once_the_server_rings(camera, watch, server):
    server.orders.cameras, server.rings = [setup_of(camera, masks={"": [WHOLE_VIEW]})], False
    server.call()
    watch(range(-4, 7))
    server.call()
    assert Alarm.objects.get().state == "quieted"
    assert [bool(one.plumes) for one in server.frames] == [True, True]
    server.orders.ringing = [server.frames[0].plumes[0].track]
    server.call()
    assert sorted(server.minutes()) == list(range(-4, 7))


def test_an_alarm_that_the_server_refuses_waits_and_is_reported_and_goes_even_without_its_picture(alarm, server):
    server.status = 413
    server.call()
    server.call()
    assert "an alarm that it cannot send. The server answers 413" in server.reports[-1].fault
    assert len(server.frames) == 2

    server.status, server.frames = 200, []
    storage.store().delete(list(Frame.objects.values_list("file", flat=True)))
    Upload.objects.update(due_at=footage.NOON)
    server.call()
    assert server.frames[0].captured_at == alarm.opened_at
    assert not outbox.waiting().exists()


def test_a_quiet_view_sends_a_picture_every_quarter_of_an_hour_and_one_when_asked(camera, watch, server):
    for minute in (-40, -33, -25, -24):
        watch([minute], fire=False)
        server.call()
    assert server.minutes() == [-40, -25]
    server.orders.live = [(camera.pk, "")]
    server.call()
    assert server.minutes() == [-40, -25, -24]


def test_a_box_reports_frames_that_it_has_not_searched(store, camera):
    Connection.objects.create(camera=camera)
    store([0])
    assert (health.report("", {}).fault, health.report("", {}).cameras[0].error) == ("", health.NO_SOURCE)
    let_pass(timedelta(minutes=1))
    assert "to be searched" in health.report("", {}).fault
    Frame.objects.update(status="failed")
    assert "Detection failed" in health.report("", {}).fault


def test_a_box_follows_its_setup_and_restarts_a_camera_only_for_a_change_of_source(camera):
    def take(**fields):
        source = {"source": "snapshot", "url": "http://cam.example/a.jpg", "password": "hunter2"}
        setups = [setup_of(camera, id=99, connection=source | fields.pop("source", {}), **fields)]
        setup.copy_cameras(setups)
        setup.connect(setups, {})
        return Connection.objects.select_related("camera").get(pk=99)

    first = take(masks={"": [WHOLE_VIEW]})
    assert (first.password, "hunter2" in str(vars(first))) == ("hunter2", False)
    assert list(Camera.objects.filter(archived_at=None)) == [first.camera]
    assert Suppression.objects.standing().count() == 1
    second = setup_of(camera, id=99).model_copy(update={"camera": {"sensitivity": 2, "from_a_later_release": 1}})
    setup.copy_cameras([second])
    assert (take().revision, take().camera.sensitivity) == (first.revision, 2)
    assert not Suppression.objects.standing().exists()
    assert take(source={"password": "new"}).revision == first.revision + 1


def test_a_camera_list_at_the_box_keeps_the_password_there(camera, tmp_path):
    (listed := tmp_path / "cameras.csv").write_text("camera,url,password\nNorth,rtsp://cam.example/1,hunter2")
    setup.connect([], setup.read_sources(listed))
    assert (camera.connection.source, camera.connection.password) == ("stream", "hunter2")
    listed.write_text("camera,url\nnorth,rtsp://")
    with pytest.raises(InputError, match="line 2: url"):
        setup.read_sources(listed)


def test_a_box_takes_the_promoted_model_and_goes_back_with_a_roll_back(box, tower, tmp_path):
    installed = box.post("report/", json={}).json()["cameras"][0]["model"]
    folder = shutil.copytree(model_folder("default"), tmp_path / "tuned")
    Manifest.read(folder).model_copy(update={"name": "tuned", "threshold": 0.5}).write(folder)
    Deployment.objects.create(model=register(folder, "tuned"), is_for_all=True)
    digest = box.post("report/", json={}).json()["cameras"][0]["model"]
    packed = box.get(f"cameras/{tower.pk}/model/").content

    Deployment.objects.all().delete()
    StoredModel.objects.all().delete()
    assert not setup.switch_model(tower.pk, digest)
    with pytest.raises(InputError, match="not those that the server named"):
        setup.install_model(packed, installed)
    setup.install_model(packed, digest)
    assert (setup.switch_model(tower.pk, digest), promoted_for(tower.pk)) == (True, digest)
    assert (setup.switch_model(tower.pk, installed), promoted_for(tower.pk)) == (True, None)
