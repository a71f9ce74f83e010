import cv2
import numpy as np
import pytest
from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import View
from plumewatch.apps.cameras.services import view_of
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.frames.models import Frame, Sweep
from plumewatch.apps.frames.sweeps import start_sweep
from plumewatch.apps.health.models import Notice
from plumewatch.apps.health.monitor import assess
from plumewatch.apps.operations.status import current_status
from plumewatch.vision.geometry.earth import turn
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg
from tests.support import footage
from tests.support.scenes.sweeps import Head, as_filmed, simulated_panorama, turning

PINHOLE, CROPS = Head(), Head(is_pinhole=False)


def ahead(minutes):
    """The part of each turn that passes north, which is all that most tests need."""
    return [(minute, heading) for minute, heading in turning(minutes) if abs(turn(0, heading)) < 46]


@pytest.fixture
def sweep(camera, watch):
    def swept(stops, head=PINHOLE, *, pan_error=None, is_backlog=False):
        """The fire is due north. With no `pan_error`, no `pan` is sent."""
        rng = np.random.default_rng(0)
        for minute, heading in stops:
            image = as_filmed(head.picture(simulated_panorama(minute), heading), rng, "SIMULATED")
            pan = None if pan_error is None else heading + rng.normal(0, pan_error)
            store_frame(camera=camera, content=encode_jpeg(image), captured_at=footage.at(minute), pan=pan)
            if not is_backlog:
                watch()
        watch()

    return swept


def test_a_fire_at_north_in_two_sectors_is_one_alarm_with_its_bearing_and_a_steady_loop(sweep, api, signed_in):
    stops = [(-4.1, 340), (-4.05, 20), *ahead(range(-4, 6))]
    sweep(stops, pan_error=1, is_backlog=True)
    alarm = Alarm.objects.get()
    assert abs(turn(0, alarm.bearing)) < 1.5
    assert alarm.opened_at <= footage.at(4)
    assert Frame.objects.filter(detections__alarm=alarm).values("view").distinct().count() > 1

    loop = [cv2.cvtColor(one.picture().native, cv2.COLOR_BGR2GRAY) for one in alarm.sequence.frames.order_by("id")]
    assert max(np.hypot(*cv2.phaseCorrelate(np.float32(loop[0]), np.float32(one))[0]) for one in loop) < 0.5
    uploads = api("operator").get("/api/v1/frames/").json()["results"]
    assert [one["status"] for one in uploads] == ["judged"] * len(stops)

    address = f"/api/v1/frames/{alarm.frame_id}/panorama/"
    assert address in signed_in("operator").get(alarm.get_absolute_url()).text
    panorama = Picture.from_bytes(api("operator").get(address).content).native
    assert panorama[:, 0].mean() > 50 > panorama[:, panorama.shape[1] // 2].mean()


def test_with_no_pan_a_fire_rings_and_has_a_bearing_once_an_admin_aims_a_sector(sweep, call, signed_in):
    stops = [*turning([-4]), *ahead(range(-3, 5))]
    sweep(stops, CROPS)
    alarm = Alarm.objects.get()
    assert alarm.bearing is None
    assert "Bearings are unknown" in signed_in("operator").get(alarm.get_absolute_url()).text

    first = View.objects.get(preset="sector 1")
    founded_at = first.frames.earliest("id").captured_at
    azimuth = next(heading for minute, heading in stops if footage.at(minute) == founded_at)
    call("patch", f"views/{first.pk}", "admin", azimuth=azimuth)
    sweep(ahead([5])[:1], CROPS)
    assert abs(turn(0, Alarm.objects.get().bearing)) < 2.5


def test_a_camera_that_was_said_to_patrol_is_found_to_sweep(sweep, camera):
    camera.patrols_itself = True
    sweep(list(turning([-9, -8], per_turn=10))[:15])
    assert {view.preset[:6] for view in View.objects.watched()} == {"", "sector"}


def test_a_head_that_creeps_round_is_found_to_sweep(sweep):
    sweep((-9 + step / 60, 100 + 2 * step) for step in range(14))
    assert Sweep.objects.exists()


def test_with_no_pan_a_direction_that_has_no_detail_is_not_watched(sweep, camera, watch):
    start_sweep(view_of(camera, ""))
    sea = encode_jpeg(np.full((270, 480, 3), 180, np.uint8))
    for minute in range(-9, -3):
        sweep([(minute, 100)])
        store_frame(camera=camera, content=sea, captured_at=footage.at(minute + 0.5))
    sweep([(-3, 100)])
    assert current_status().unsettled_views == 1


def test_a_camera_that_was_knocked_is_no_sweep(sweep):
    sweep((minute, 100 if minute < -7 else 125) for minute in range(-9, -4))
    assert not Sweep.objects.exists()


@pytest.mark.parametrize("case", ["pan", "no pan", "patrol"])
def test_pictures_that_fit_nowhere_give_a_notice_and_a_banner(camera, watch, monkeypatch, case):
    monkeypatch.setattr("plumewatch.apps.frames.scenes.MOST_SCENES", 2)
    monkeypatch.setattr(timezone, "now", lambda: footage.NOON)
    camera.patrols_itself = case == "patrol"
    for number in range(7):
        picture = encode_jpeg(footage.texture(seed=number))
        store_frame(camera=camera, content=picture, pan=number if case == "pan" else None)
        watch()
    assess()
    assert "Not watched" in Notice.objects.get().text
    assert current_status().unsettled_views == 1


def test_a_picture_with_no_detail_is_placed_by_its_pan_and_searched(sweep, camera, watch):
    sweep([(-9, 100)], pan_error=0)
    fog = encode_jpeg(np.full((270, 480, 3), 180, np.uint8))
    store_frame(camera=camera, content=fog, captured_at=footage.at(-8), pan=101)
    watch()
    newest = View.objects.get(preset="sector 1").latest_frame
    assert (newest.status, newest.captured_at) == ("judged", footage.at(-8))


def test_a_repeated_upload_is_a_repeat_unless_the_head_has_turned(upload):
    answers = [upload(pan=pan) for pan in (0, 0, 360, -20)]
    assert [(one.status_code, one.json()["pan"]) for one in answers] == [(201, 0), (200, 0), (200, 0), (201, 340)]


@pytest.mark.parametrize("pan", ["north", "nan", "inf"])
def test_a_pan_that_is_no_number_is_refused(upload, pan):
    response = upload(pan=pan)
    assert response.status_code == 400
    assert "pan" in response.text


def test_a_preset_with_no_azimuth_takes_its_bearing_from_the_pan(watch):
    watch(range(-4, 5), preset="3", pan=90)
    assert 97 < Alarm.objects.get().bearing < 105
    assert not Sweep.objects.exists()
