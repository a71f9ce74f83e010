"""A Pyronear station from its start-up on."""

import pytest
from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import View
from plumewatch.apps.health.monitor import health_of
from plumewatch.apps.operations.status import current_status
from plumewatch.apps.sources.stations import excuse_sleepers
from tests.support import footage
from tests.support.devices import PyronearStation

MIDDLE = [(0.48, 0.3, 0.52, 0.37, 0.62)]


def test_a_new_fixed_station_starts_keeps_its_stills_and_gives_a_bearing(api, camera, watch):
    camera.azimuth = 120
    camera.save()
    station = PyronearStation(api("camera"), [431])
    station.look_round(is_hourly=True)
    station.look_round(is_hourly=True, is_noon=True)
    station.alert(431, MIDDLE)
    station.look_round(is_hourly=True)
    watch()
    assert (View.objects.get().frames.count(), Alarm.objects.get().bearing) == (5, pytest.approx(120))
    assert PyronearStation(api("camera"), [431]).azimuths == {0: 120}


def test_a_new_patrolling_station_shows_its_poses_and_is_told_no_azimuth_that_is_unknown(api, watch, signed_in):
    station = PyronearStation(api("camera"), [12, 9, 30])
    station.look_round(is_hourly=True)
    station.look_round()
    station.alert(12, MIDDLE)
    watch()
    assert list(View.objects.watched().order_by("id").values_list("preset", flat=True)) == ["12", "9", "30"]
    assert (Alarm.objects.get().bearing, station.azimuths) == (None, {})
    assert signed_in("operator").get("/cameras/").status_code == 200
    View.objects.filter(preset="9").update(azimuth=0)
    assert PyronearStation(api("camera"), [12, 9, 30]).azimuths == {1: 0}


def test_a_listed_pose_keeps_its_own_view_and_azimuth(api, camera, watch):
    view = camera.views.create(preset="5000", azimuth=200)
    station = PyronearStation(api("camera"), [5000])
    station.look_round(is_hourly=True)
    station.alert(5000, MIDDLE)
    watch()
    assert (view.frames.count(), Alarm.objects.get().bearing) == (2, pytest.approx(200))


@pytest.mark.parametrize(
    ("last_call", "hour", "is_offline"),
    [(20.2, 21.3, False), (20.2, 27, False), (20.2, 30.4, False), (20.2, 32.5, True), (15, 16, True), (15, 23, True)],
)
def test_a_station_that_sleeps_is_not_offline_and_one_silent_by_day_is(api, monkeypatch, last_call, hour, is_offline):
    """In UTC. The sun sets at 20:00 and rises at 05:15."""
    monkeypatch.setattr(timezone, "now", lambda: footage.at(60 * (last_call - 12)))
    PyronearStation(api("camera"), [7]).look_round(is_hourly=True)
    monkeypatch.setattr(timezone, "now", lambda: footage.at(60 * (hour - 12)))
    excuse_sleepers()
    assert health_of(View.objects.get(), timezone.now()) == ("offline" if is_offline else "ok")
    assert current_status().seeing_views == (not is_offline)
    assert is_offline or (current_status().asleep_views, current_status().night_views) == (1, 0)
