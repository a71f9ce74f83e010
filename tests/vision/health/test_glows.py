from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from pydantic import TypeAdapter

from plumewatch.vision.health.night import Light
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.pipeline import ViewState, step
from plumewatch.vision.tracking.tracker import Track, Tracker
from tests.support.scenes import nights
from tests.support.scenes.nights import WHITE, Fire

SCENE, MINUTES = nights.valley(), range(-3, 6)
FIRE = Fire(400, 200)


@pytest.fixture
def watch(detector):
    """Gives the last state, and the minute and source of each alarm."""

    def watched(picture, minutes=MINUTES, state=None, light=Light.NIGHT):
        state, opened = state or ViewState(), []
        for minute in minutes:
            content = picture(minute)
            read = Picture.from_bytes if isinstance(content, bytes) else Picture.from_pixels
            frame = Frame(read(content), datetime.fromtimestamp(60 * minute, UTC))
            state, decision = step(detector, state, frame, light=light)
            opened += [(minute, decision.sources[one.alarm]) for one in decision.opened]
        return state, opened

    return watched


def night_with(draw, **film):
    return lambda minute: nights.filmed(SCENE, draw, minute, **film)


@pytest.mark.parametrize("is_grey", [False, True])
@pytest.mark.parametrize(
    "fire", [FIRE, Fire(400, 200, 1, 0.5, colour=WHITE), Fire(400, 160, 6, 3, levels=70, is_hidden=True)]
)
def test_a_fire_rings_once_within_five_minutes_where_it_burns(watch, fire, is_grey):
    [(minute, (x, _))] = watch(night_with(fire, is_grey=is_grey), range(-3, 10))[1]
    assert (minute <= 5, 640 * x) == (True, pytest.approx(fire.x, abs=4))


@pytest.mark.parametrize("kind", nights.NUISANCES)
def test_other_lights_do_not_ring(watch, kind):
    assert watch(night_with(kind(np.random.default_rng(7), 380, 170)), range(-3, 10))[1] == []


def test_a_video_rings_as_a_frame_a_minute_does(watch):
    assert len(watch(night_with(FIRE), np.arange(-2, 5, 0.2))[1]) == 1


def test_a_head_that_returns_a_little_off_still_finds_its_fire(watch):
    def picture(minute):
        return np.roll(night_with(FIRE)(minute), (minute % 2 * 4, minute % 3 * 6), axis=(0, 1))

    assert len(watch(picture)[1]) == 1


def test_a_thermal_camera_rings_by_day(watch):
    assert len(watch(lambda minute: nights.thermal(Fire(200, 180), minute), light=Light.DAY)[1]) == 1


def test_a_fire_that_has_stopped_growing_is_one_alarm_until_it_goes_out(watch):
    def burning(picture, minute):
        replace(FIRE, seed=minute)(picture, min(minute, 5))

    state, opened = watch(night_with(burning), range(-3, 45))
    assert (len(opened), [one.alarm for one in state.tracker.tracks]) == (1, [1])
    assert watch(night_with(None), range(45, 64), state)[0].tracker.tracks == ()


def test_an_alarm_for_smoke_runs_on_into_the_night_from_a_tracker_of_the_first_release(watch):
    plume = Box(0.58, 0.3, 0.7, 0.57)
    stored = {"tracks": [{"box": plume, "origin": plume, "evidence": 0.9, "first_seen_s": -900, "last_seen_s": -240}]}
    [one] = TypeAdapter(Tracker).validate_python(stored).tracks
    assert one == Track(plume, plume, 0.9, -900, -240)
    before = ViewState(tracker=Tracker((replace(one, alarm=1, seen_for_s=600),), 1, -240))
    state, opened = watch(night_with(FIRE), range(-3, 12), before)
    assert (opened, [(one.alarm, one.last_seen_s) for one in state.tracker.tracks]) == ([], [(1, 660)])
