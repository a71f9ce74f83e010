import random
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.frames.camera_clock import Reading, is_stuck
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.operations.diagnostics import diagnose
from tests.support import footage

FIRE = range(-4, 7)
NEVER_SET, BUILT_ON = datetime(2000, 1, 1, tzinfo=UTC), datetime(2019, 3, 12, 9, 30, tzinfo=UTC)
AN_HOUR_SLOW, YESTERDAY = footage.at(-60), footage.at(-24 * 60)
WAKES = [(60 * wake, random.Random(wake).randint(20, 24)) for wake in range(20)]


def replaced(start, pictures):
    """Each picture is its time of arrival and its stated time, in seconds."""
    readings = []
    for arrived_s, stated_s in pictures:
        new = Reading(start + timedelta(seconds=stated_s), footage.NOON + timedelta(seconds=arrived_s))
        readings.insert(0, new._replace(was_replaced=is_stuck(new, readings)))
    return [one.was_replaced for one in reversed(readings)]


@pytest.mark.parametrize(
    ("start", "pictures", "after"),
    [
        (NEVER_SET, WAKES, 1),
        (NEVER_SET.replace(year=2015), WAKES, 1),
        (NEVER_SET, [(60 * wake, 20 + wake / 5) for wake in range(20)], 1),
        (NEVER_SET, [(60 * wake, random.Random(wake).randint(15, 70)) for wake in range(20)], 1),
        (NEVER_SET, [(60 * wake + shot, 20 + shot) for wake in range(6) for shot in range(3)], 3),
        (NEVER_SET, [(900 * wake + 60 * shot, 20 + 60 * shot) for wake in range(3) for shot in range(5)], 1),
        (BUILT_ON, WAKES, 2),
        (BUILT_ON, [(60 * wake + shot, 20 + shot) for wake in range(6) for shot in range(3)], 6),
        (AN_HOUR_SLOW, [(60 * minute, 0) for minute in range(9)], 1),
    ],
)
def test_a_clock_that_starts_again_or_stands_still_gives_way_to_the_time_of_arrival(start, pictures, after):
    assert all(replaced(start, pictures)[after:])


@pytest.mark.parametrize(
    ("start", "pictures"),
    [
        pytest.param(AN_HOUR_SLOW, [(30 * index, 30 * index) for index in range(20)], id="wrong, but running"),
        pytest.param(NEVER_SET, [(index / 10, 60 * index) for index in range(20)], id="a backlog, never set"),
        pytest.param(AN_HOUR_SLOW, [(0, 0), *((1200 + n / 10, 5 * n) for n in range(1, 40))], id="after an outage"),
        pytest.param(YESTERDAY, [(15 * index, -60 * index) for index in range(20)], id="the newest first"),
        pytest.param(YESTERDAY, [(130 * index, 30 * index) for index in range(20)], id="on a slow link"),
        pytest.param(AN_HOUR_SLOW, [(12 * n, n % 8 + 120 * (n // 8)) for n in range(24)], id="a patrol, slowly"),
        pytest.param(BUILT_ON, [(n + 600 * (n > 9), 2 * n) for n in range(20)], id="a replay that pauses"),
        pytest.param(AN_HOUR_SLOW, [(0, 0), (60, 60), (75, 30), (90, 90)], id="one picture sent again"),
    ],
)
def test_a_clock_that_runs_is_believed_at_any_pace_of_arrival(start, pictures):
    assert not any(replaced(start, pictures))


def test_a_camera_whose_clock_resets_at_each_wake_rings_at_its_usual_minute(camera, watch, signed_in, monkeypatch):
    waking = camera.site.cameras.create(name="waking")
    for minute, (_, second) in zip(FIRE, WAKES, strict=False):
        monkeypatch.setattr(timezone, "now", lambda minute=minute: footage.at(minute))
        picture = {"camera": waking, "content": footage.jpeg(minute), "name": f"20000101-0000{second}.jpg"}
        assert (store_frame(**picture)[1], store_frame(**picture)[1]) == (True, False)
        watch([minute])
    usual, rung = (Alarm.objects.get(view__camera=one) for one in (camera, waking))
    assert rung.opened_at == usual.opened_at
    assert signed_in("operator").get("/cameras/").text.count("Clock stuck") == 1
    assert any(finding.what.startswith("waking: its clock") for finding in diagnose())


def test_uploads_that_waited_on_the_server_keep_the_time_between_them(camera):
    times = [timezone.now() - timedelta(minutes=ago) for ago in (3, 2, 1)]
    frames = [store_frame(camera=camera, content=footage.jpeg(n), arrived_at=time)[0] for n, time in enumerate(times)]
    assert [frame.captured_at for frame in frames] == times
