import json
from datetime import timedelta

import cv2
import numpy as np
import pytest
from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.apps.delivery.sender import deliver_for
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.health.models import Notice
from plumewatch.apps.health.monitor import assess
from plumewatch.apps.sources.models import Connection
from plumewatch.vision.imaging.pictures import encode_jpeg
from plumewatch.vision.recordings.sources import Source
from plumewatch.vision.scan import scan_sources
from tests.support import footage

NIGHT = 14 * 60


class Clock:
    minute = 0

    def __call__(self):
        return footage.at(self.minute)


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(timezone, "now", clock := Clock())
    return clock


@pytest.fixture
def run(clock, camera, watch):
    """Lets minutes pass, with `scene`'s picture in each, or none. Returns the first view's health in each."""

    def ran(minutes, scene=None, presets=("",), **fields):
        healths = []
        for clock.minute in minutes:
            for preset in presets if scene else ():
                picture = scene(clock.minute, preset) if preset else scene(clock.minute)
                store_frame(camera=camera, content=encode_jpeg(picture), preset=preset, **fields)
                watch()
            assess()
            healths.append(View.objects.earliest("id").health)
        return healths

    return ran


def clear(minute):
    return footage.burning().picture(-1000 + minute / 1000)


def burning_from(start):
    return lambda minute, *preset: footage.burning().picture(minute - start)


def notices():
    return list(Notice.objects.order_by("id").values_list("topic", flat=True))


def test_five_minutes_of_silence_is_no_news(run):
    run(range(3), clear)
    assert run(range(3, 8))[-1] == "late"
    assert (run(range(8, 12), clear)[0], notices()) == ("ok", [])


def test_ten_minutes_of_silence_is_one_notice_and_one_on_recovery(run, call, receiver):
    rule = call("post", "rules", "admin", name="IT", channel="webhook", address=receiver.address, events=["camera"])
    run(range(3), lambda minute, preset: footage.views()[int(preset)].picture(-minute), presets="12")
    assert run(range(3, 30))[-1] == "offline"
    deliver_for(rule["id"])
    run(range(30, 40), lambda minute, preset: footage.views()[int(preset)].picture(-minute), presets="12")
    deliver_for(rule["id"])
    titles = [json.loads(body)["title"] for _, body in receiver.posts]
    assert titles == ["Camera fault: north (Ridge): Offline", "Camera recovered: north (Ridge)"]


def test_our_own_downtime_is_blamed_on_no_camera(run, clock):
    run([0], clear)
    clock.minute = 60
    assess(watching_since=footage.at(59))
    assert notices() == []


@pytest.mark.parametrize("stamped", [False, True])
def test_the_same_jpeg_for_twelve_minutes_is_frozen(run, stamped):
    for minute in range(13):
        [health] = run([minute], lambda minute: clear(0), captured_at=footage.at(minute) if stamped else None)
    assert (health, notices()) == ("frozen", ["fault"])


def covered(minute):
    return np.random.default_rng(minute).integers(20, 23, (360, 640, 3), np.uint8)


def smeared(minute):
    picture = clear(minute)
    picture[180:] = picture[180]
    return picture


@pytest.mark.parametrize("spoilt", [covered, smeared])
def test_a_sudden_cover_shows_at_once_is_still_searched_and_harms_no_memory(run, signed_in, spoilt):
    run(range(5), clear)
    assert run([5], spoilt) == ["covered"]
    assert "1 view is covered or frozen" in signed_in("operator").get("/").text
    run([6, 7], spoilt)
    assert run(range(8, 12), clear)[-1] == "ok"
    assert set(Frame.objects.values_list("status", flat=True)) == {"judged"}
    assert max(Frame.objects.filter(captured_at__gte=footage.at(8)).values_list("score", flat=True)) < 0.2
    assert not Alarm.objects.filter(opened_at__gte=footage.at(8)).exists()


def test_a_fault_that_comes_and_goes_is_told_of_once(run):
    run(range(3), clear)
    assert set(run(range(3, 20), lambda minute: covered(minute) if minute % 2 else clear(minute))) == {"covered"}
    assert notices() == ["fault"]


def test_a_blurred_view_is_named_and_still_finds_a_fire(run):
    run(range(4), clear)
    healths = run(range(4, 22), lambda minute: cv2.GaussianBlur(footage.burning().picture(minute - 13), (0, 0), 2))
    assert (healths[0], healths[-1], Alarm.objects.exists()) == ("ok", "blurred", True)


def test_a_moved_camera_doubts_its_bearings_and_masks_until_an_admin_accepts_it(run, call):
    run(range(4), lambda minute: footage.quiet().picture(minute))
    call("post", "masks", "admin", view=1, outline=[[0.4, 0], [0.9, 0], [0.9, 0.7], [0.4, 0.7]])
    assert run(range(4, 16), burning_from(9))[-1] == "moved"
    alarm = Alarm.objects.get()
    assert (alarm.state, alarm.misaim, alarm.sighting) == ("open", "moved", None)
    call("post", "views/1/accept", "admin")
    assert run([16], burning_from(9)) == ["ok"]


def test_a_stuck_head_gives_one_alarm_with_an_unreliable_bearing(run, signed_in):
    run(range(3), lambda minute, preset: footage.views()[int(preset)].picture(-9 - minute), presets="1245")
    run(range(3, 18), burning_from(8), presets="1245")
    assert (set(View.objects.values_list("health", flat=True)), notices()) == ({"stuck"}, ["fault"])
    assert Alarm.objects.get().misaim == "stuck"
    assert "Bearing unreliable" in signed_in("operator").get("/").text


def night(minute, glow=0, *, lamp=False):
    picture = (clear(minute) * 0.08 + np.random.default_rng(minute).integers(0, 9, (360, 640, 3))).astype(np.uint8)
    cv2.circle(picture, (20 + 37 * minute % 600, 250), 4, (220, 240, 255), -1)
    if glow > 0 or lamp:
        cv2.circle(picture, (400, 170), 6 if lamp else glow, (30, 110, 240), -1)
    return picture


def test_a_dark_night_is_quiet_says_so_and_is_no_fault(run, signed_in):
    run(range(3), clear)
    View.objects.update(heard_at=footage.at(NIGHT))
    healths = run(range(NIGHT, NIGHT + 15), lambda minute: night(minute, lamp=minute > NIGHT + 4))
    assert (set(healths), notices(), Alarm.objects.count(), Frame.objects.filter(status="night").count()) == (
        {"ok"},
        [],
        0,
        15,
    )
    assert "1 view is too dark to show smoke" in signed_in("operator").get("/").text


@pytest.mark.parametrize("clock_error_h", [0, 12])
def test_grey_infrared_frames_at_noon_are_searched_whatever_the_cameras_clock_says(run, clock_error_h):
    def grey(minute):
        return cv2.cvtColor(cv2.cvtColor(footage.burning().picture(minute - 4), cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)

    for minute in range(12):
        run([minute], grey, captured_at=footage.at(minute + 60 * clock_error_h))
    assert Alarm.objects.count() == 1


def test_a_scan_decides_as_the_server_does_through_covered_frames_and_a_night(run, camera, detector):
    def picture(minute):
        if minute == NIGHT:
            return night(minute)
        return (
            np.full((360, 640, 3), 120 + minute, np.uint8)
            if minute in {3, 4}
            else footage.burning().picture(minute - 6)
        )

    run([*range(14), NIGHT], picture)
    stored = list(Frame.objects.order_by("captured_at"))
    source = Source("north", 0, lambda: (one.for_detection() for one in stored), camera.site.place)
    scanned = list(scan_sources(detector, [source], print, lambda source, frame, made: made))
    assert [one.is_spoilt for one in stored].count(True) == 2
    assert [one.score for one in scanned[:-1]] == pytest.approx([one.score for one in stored[:-1]])
    assert (scanned[-2].smoke, scanned[-1].is_night, stored[-1].status) == (True, True, "night")


def test_a_dark_picture_is_searched_by_day_and_only_a_black_one_is_night_where_the_sun_is_unknown(run, camera):
    run([0], night)
    Site.objects.update(latitude=None)
    run([NIGHT], lambda minute: footage.quiet().picture(0) // 4)
    run([NIGHT + 1], night)
    assert list(Frame.objects.order_by("id").values_list("status", flat=True)) == ["judged", "judged", "night"]


def test_a_clock_that_is_an_hour_off_shows_and_detection_goes_on(run, signed_in):
    for minute in range(12):
        run([minute], burning_from(4), captured_at=footage.at(minute - 60))
    assert ("Clock 60 min slow" in signed_in("operator").get("/cameras/").text, Alarm.objects.count()) == (True, 1)


def test_yesterdays_files_again_are_no_duplicates_and_page_nobody(run, clock, camera, watch):
    def upload_all():
        for minute in range(-4, 7):
            store_frame(camera=camera, content=footage.jpeg(minute), name=f"{footage.at(minute):%Y%m%d-%H%M%S}.jpg")
        watch()

    upload_all()
    run([24 * 60], clear)
    live = View.objects.get().latest_frame
    upload_all()
    store_frame(camera=camera, content=footage.jpeg(-20), captured_at=timezone.now() - timedelta(days=2))
    assert (Frame.objects.count(), Alarm.objects.count(), View.objects.get().latest_frame) == (13, 1, live)


def test_a_camera_that_patrols_by_itself_is_sorted_into_views_and_finds_its_fire(clock, camera, watch):
    camera.patrols_itself = True
    scenes = [footage.quiet(), footage.burning(), footage.views()[-1]]
    for clock.minute in range(-4, 8):
        for scene in scenes:
            store_frame(
                camera=camera, content=encode_jpeg(np.roll(scene.picture(clock.minute), clock.minute % 3, axis=1))
            )
        watch()
    store_frame(camera=camera, content=encode_jpeg(footage.texture(640, 360)))
    assert [(view.preset, view.frames.count()) for view in View.objects.watched().order_by("id")] == [
        (f"scene {n}", 12) for n in (1, 2, 3)
    ]
    assert Alarm.objects.get().view.preset == "scene 2"


def test_a_camera_that_froze_in_the_night_is_frozen_by_morning(run):
    healths = run(range(NIGHT, NIGHT + 7 * 60, 9), lambda minute: night(0))
    assert (healths[5], healths[-1], notices()) == ("ok", "frozen", ["fault"])


def test_a_clock_that_runs_on_over_a_frozen_picture_fools_nobody(run):
    assert (
        run(range(13), lambda minute: cv2.putText(clear(0), f"12:{minute:02}", (9, 24), 0, 0.7, (255,) * 3))[-1]
        == "frozen"
    )


def test_dark_smoke_by_day_is_searched_though_the_cameras_clock_says_night(run):
    run([0], lambda minute: clear(minute) // 4, captured_at=footage.at(NIGHT))
    assert Frame.objects.get().status == "judged"


def test_a_camera_that_was_covered_and_then_dies_is_told_of_again(run):
    run(range(3), clear)
    run(range(3, 6), covered)
    run(range(6, 30))
    assert [notice.text for notice in Notice.objects.order_by("id")] == [
        "north (Ridge): Covered",
        "north (Ridge): Offline",
    ]


def test_a_camera_that_sends_every_fifteen_minutes_does_not_flap(run):
    for start in range(0, 60, 15):
        run([start], clear)
        run(range(start + 1, start + 15))
    assert notices() == ["fault"]


def test_a_camera_that_never_connected_is_told_of_with_the_cause(camera):
    Connection.objects.create(camera=camera, source="snapshot", error="The camera answered 404.")
    Camera.objects.update(added_at=footage.NOON)
    assess()
    assess()
    assert Notice.objects.get().text == "north (Ridge): The camera answered 404."
