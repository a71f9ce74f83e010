from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from plumewatch.apps.alarms import detection, timelines
from plumewatch.apps.alarms.leases import Lease, LeaseLostError
from plumewatch.apps.alarms.models import Alarm, Watch
from plumewatch.apps.alarms.status import current_status
from plumewatch.apps.cameras.models import View
from plumewatch.apps.sequences.models import Frame
from plumewatch.vision.frames import Frame as Footage
from plumewatch.vision.pictures import Picture
from plumewatch.vision.pipeline import ViewState, step
from tests.support import footage

FIRE = range(-4, 7)


@pytest.fixture(scope="module")
def scanned(detector):
    state, scores = ViewState(), []
    for minute in FIRE:
        state, decision = step(detector, state, Footage(Picture.from_bytes(footage.jpeg(minute)), footage.at(minute)))
        scores.append(decision.score)
    return scores


def scores():
    today = Frame.objects.filter(captured_at__date=footage.NOON.date())
    return list(today.order_by("captured_at").values_list("score", flat=True))


def test_a_fire_becomes_one_alarm_with_its_sequence_and_bearing(alarm):
    assert alarm.box.overlaps(footage.round_the_fire())
    assert footage.at(0) <= alarm.first_seen_at <= alarm.opened_at <= alarm.last_seen_at == footage.at(6)
    assert alarm.sequence.frames.count() == len(FIRE)
    assert 7 < alarm.bearing < 15


def test_frames_are_judged_in_capture_order_exactly_as_scan_does(watch, scanned):
    watch(reversed(FIRE))
    assert scores() == scanned


def test_a_worker_with_no_memory_rebuilds_it_and_decides_the_same(watch, scanned, monkeypatch):
    for minute in FIRE:
        monkeypatch.setattr(timelines, "memories", timelines.Memories())
        watch([minute])
    assert (scores(), Alarm.objects.count()) == (scanned, 1)


def test_two_workers_that_take_turns_decide_the_same(watch, scanned, monkeypatch):
    workers = [timelines.Memories(), timelines.Memories()]
    for minute in FIRE:
        monkeypatch.setattr(timelines, "memories", workers[minute % 2])
        watch([minute])
    assert scores() == scanned


def test_yesterdays_files_between_live_frames_do_not_blind_the_view(watch, scanned):
    for minute in FIRE:
        watch([minute])
        watch([minute], fire=False, days=-1)
    assert (scores(), Alarm.objects.count()) == (scanned, 1)


def test_a_camera_whose_clock_was_reset_is_still_watched(watch):
    watch(FIRE)
    watch(FIRE, days=-9000)
    assert list(Alarm.objects.order_by("id").values_list("track", flat=True)) == [1, 2]


def test_a_held_view_is_left_alone_until_its_lease_ends(store):
    store([0])
    view_id = View.objects.get().pk
    stalled = Lease(view_id)
    assert stalled.take()
    detection.work_through(view_id)
    assert detection.pending_frames().exists()

    Watch.objects.update(leased_until=timezone.now() - timedelta(seconds=1))
    detection.work_through(view_id)
    assert not detection.pending_frames().exists()
    with pytest.raises(LeaseLostError):
        stalled.renew()


def test_a_backlog_is_thinned_counted_and_still_finds_the_fire(store, watch):
    store([tenth / 10 for tenth in range(-30, 60)])
    Frame.objects.update(received_at=F("received_at") - timedelta(minutes=2))
    assert current_status().is_stalled
    watch()
    judged = Frame.objects.filter(status="judged")
    assert (judged.count(), View.objects.get().skipped_frames, Alarm.objects.count()) == (19, 71, 1)
    assert judged.latest("captured_at") == Frame.objects.latest("captured_at")
    assert not current_status().is_stalled


def test_a_missing_file_is_set_aside_shows_and_blocks_nothing(store, watch):
    store([-5])
    frame = Frame.objects.get()
    frame.file.storage.delete(frame.file.name)
    watch()
    assert current_status().failing_views == 1
    watch(FIRE)
    assert (Alarm.objects.count(), current_status().failing_views) == (1, 0)


def test_presets_have_their_own_memory_and_no_borrowed_bearing(watch):
    for minute in FIRE:
        watch([minute], preset="0")
        watch([minute], preset="1", fire=False)
    alarm = Alarm.objects.get()
    assert (alarm.view.preset, alarm.bearing) == ("0", None)


def test_a_view_whose_scene_keeps_changing_is_shown_as_unwatched(watch):
    for minute in range(5):
        watch([minute], fire=bool(minute % 2))
    assert current_status().unsettled_views == 1
    watch([5], fire=False)
    assert current_status().unsettled_views == 0
