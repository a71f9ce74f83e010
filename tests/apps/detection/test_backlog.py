from datetime import timedelta

import pytest
from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import View
from plumewatch.apps.detection.services import process_views
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.frames.models import Frame
from tests.support import footage

OLD_FIRE_AT = -840
DAY = [
    *((OLD_FIRE_AT + minute, minute) for minute in range(-4, 7)),
    *((minute, -4 + minute % 3) for minute in range(OLD_FIRE_AT + 26, -20, 25)),
    *((minute, minute) for minute in range(-4, 7)),
]
"""The minute of each frame, and that of the fire which it shows."""


@pytest.fixture
def send(camera, monkeypatch):
    def sent(frames, *, arrive_at=None, clock_off=0, preset=""):
        for minute, shown in frames:
            monkeypatch.setattr(timezone, "now", lambda minute=minute: footage.at(arrive_at or minute))
            time = footage.at(minute + clock_off)
            store_frame(camera=camera, content=footage.jpeg(shown), captured_at=time, preset=preset)

    return sent


def take_turn(waited_s=0):
    return process_views(dict.fromkeys(View.objects.order_by("id").values_list("pk", flat=True), waited_s))


@pytest.mark.parametrize(
    "outage", [{"arrive_at": 6}, {"clock_off": -60}], ids=["of the link", "of detection, with a slow clock"]
)
def test_after_an_outage_the_live_fire_rings_first_and_the_old_one_is_still_found(send, watch, outage):
    send(DAY, **outage)
    take_turn(waited_s=40)
    assert Alarm.objects.get().last_seen_at == footage.at(6 + outage.get("clock_off", 0))
    watch()
    live, old = Alarm.objects.order_by("id")
    assert live.opened_at - old.opened_at > timedelta(hours=13)
    assert (live.is_old, old.is_old) == (False, True)
    assert not Frame.objects.exclude(status="judged").exists()


@pytest.mark.parametrize("clock_off", [0, -60])
@pytest.mark.parametrize(("link_back_at", "is_old"), [(None, False), (20, False), (50, True), (800, True)])
def test_only_smoke_that_was_held_up_for_long_is_old(send, watch, clock_off, link_back_at, is_old):
    send([(-600, -4)], clock_off=clock_off)
    watch()
    send(DAY[-11:], arrive_at=link_back_at, clock_off=clock_off)
    watch()
    assert Alarm.objects.get().is_old == is_old


def test_a_recording_is_searched_in_order_and_gives_way_to_live_views(send):
    send(DAY[:25], arrive_at=6, preset="0")
    send(DAY[-3:], preset="1")
    assert take_turn(waited_s=5) == [View.objects.get(preset="0").pk]
    searched = Frame.objects.filter(status="judged").order_by("captured_at").values_list("captured_at", flat=True)
    assert list(searched) == [footage.at(minute) for minute, _ in DAY[:2] + DAY[-3:]]
