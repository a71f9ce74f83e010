from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import View
from plumewatch.apps.detection import lights, services, timelines, turns
from plumewatch.apps.detection.backlog import Waiting, to_skip
from plumewatch.apps.detection.models import ViewLease
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.operations.status import current_status
from plumewatch.apps.registry.detectors import detector_fault
from plumewatch.core import storage
from plumewatch.core.lease import Lease, LeaseLostError
from plumewatch.vision import overlap
from plumewatch.vision.health import night
from plumewatch.vision.imaging.frames import Frame as Footage
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.inference.detector import Detector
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
    stalled = Lease(ViewLease.objects.filter(view=ViewLease.objects.create(view_id=view_id).pk), turns.LEASE_LASTS)
    assert stalled.take()
    services.process_views({view_id: 0})
    assert services.pending_frames().exists()

    ViewLease.objects.update(leased_until=timezone.now() - timedelta(seconds=1))
    services.process_views({view_id: 0})
    assert not services.pending_frames().exists()
    with pytest.raises(LeaseLostError):
        stalled.renew()


def test_a_backlog_is_thinned_counted_and_still_finds_the_fire(store, watch):
    store([tenth / 10 for tenth in range(-30, 60)])
    Frame.objects.update(received_at=F("received_at") - timedelta(minutes=2))
    assert current_status().is_stalled
    watch()
    judged = Frame.objects.filter(status="judged")
    assert (judged.count(), View.objects.get().skipped_frames, Alarm.objects.count()) == (18, 72, 1)
    assert judged.latest("captured_at") == Frame.objects.latest("captured_at")
    assert not current_status().is_stalled


def test_an_overloaded_worker_takes_only_the_newest_live_frame_and_the_console_says_so(store, watch, signed_in):
    watch([0])
    store([seconds / 60 for seconds in range(5, 45, 5)])
    view_id = View.objects.get().pk
    assert not services.process_views({view_id: 40}), "A batch since then has answered that task."
    assert services.pending_frames().count() == 8

    ViewLease.objects.update(taken_at=F("taken_at") - timedelta(seconds=41))
    services.process_views({view_id: 40})
    assert list(Frame.objects.order_by("captured_at").values_list("status", flat=True)[1:]) == [
        *["skipped"] * 7,
        "judged",
    ]
    assert "it has skipped 7 in 1 view" in signed_in("operator").get("/").text
    View.objects.update(skipped_at=timezone.now() - timedelta(minutes=6))
    assert current_status().skipped_frames == 0


def test_an_overloaded_worker_still_finds_the_fire_in_a_recording_that_came_all_at_once(store):
    store(FIRE)
    services.process_views({View.objects.get().pk: 40})
    assert (Frame.objects.filter(status="judged").count(), Alarm.objects.count()) == (len(FIRE), 1)


@given(st.lists(st.tuples(st.floats(0, 4000), st.floats(0, 4000)), min_size=1, max_size=60), st.floats(0, 200))
def test_thinning_keeps_the_last_taken_and_the_last_to_arrive(times, waited_s):
    frames = [Waiting(pk, *pair) for pk, pair in enumerate(sorted(times))]
    skipped = to_skip(frames, [], 4000, waited_s)
    assert not {frames[-1].pk, max(frames, key=lambda frame: frame.received_s).pk} & set(skipped)
    if waited_s < 15:
        assert all(frames[pk].received_s <= 3970 for pk in skipped)


def test_with_too_little_memory_the_views_that_fit_keep_theirs(watch, scanned, settings, monkeypatch):
    monkeypatch.setattr(timelines, "memories", timelines.Memories())
    settings.MEMORY_BYTES, recalled = 1.5 * 14 * 832 * 468, []
    missed_frames = timelines._missed_frames
    monkeypatch.setattr(
        timelines, "_missed_frames", lambda view, *span: recalled.append(view) or missed_frames(view, *span)
    )
    for minute in FIRE[:3]:
        watch([minute], preset="0")
        watch([minute], preset="1", fire=False)
    assert recalled == [View.objects.get(preset="1").pk] * 2


def test_at_dusk_smoke_and_lights_share_one_budget_and_the_fire_still_rings(watch, scanned, settings, monkeypatch):
    monkeypatch.setattr(timelines, "memories", timelines.Memories())
    monkeypatch.setattr(night, "sun_elevation", lambda place, time: -4)
    # Room for the memory for smoke, or for that of the lights, but not for both.
    settings.MEMORY_BYTES, rebuilt = 17 * 832 * 468, set()
    for module in (timelines, lights):
        missed = module._missed_frames
        monkeypatch.setattr(module, "_missed_frames", lambda *span, m=module, f=missed: rebuilt.add(m) or f(*span))
    for minute in FIRE:
        watch([minute])
        assert 0 < timelines.memories.budget.used_bytes <= settings.MEMORY_BYTES
    assert rebuilt == {lights}
    assert (scores(), Alarm.objects.count()) == (pytest.approx(scanned), 1)


def test_frames_wait_while_storage_is_away_and_none_is_blamed(store, watch, settings, tmp_path):
    store(FIRE)
    settings.MEDIA_ROOT = tmp_path / "not-mounted"
    for _ in range(5):
        services.process_views({View.objects.get().pk: 0})
    assert set(Frame.objects.values_list("status", "attempts")) == {("pending", 0)}
    settings.MEDIA_ROOT = tmp_path
    watch()
    assert Alarm.objects.count() == 1


@pytest.mark.parametrize(("module", "part"), [(overlap, "look"), (turns, "record_all")])
def test_a_frame_that_raises_is_set_aside_and_blocks_nothing(watch, monkeypatch, module, part):
    with monkeypatch.context() as patch:
        patch.setattr(module, part, lambda *args, **kwargs: 1 / 0)
        watch([-5])
    watch(FIRE)
    assert (Frame.objects.filter(status="failed").count(), Alarm.objects.count()) == (1, 1)


def test_a_detector_that_fails_on_everything_costs_no_frame(store, watch, monkeypatch):
    store(FIRE)
    with monkeypatch.context() as patch:
        patch.setattr(Detector, "detect", lambda *given: 1 / 0)
        services.process_views({View.objects.get().pk: 0})
        assert "ZeroDivisionError" in detector_fault()
    watch()
    assert (set(Frame.objects.values_list("status", flat=True)), Alarm.objects.count()) == ({"judged"}, 1)


def test_an_unreadable_old_frame_does_not_stop_a_memory_being_rebuilt(watch, monkeypatch):
    watch(FIRE[:3])
    (broken := storage.store().path(Frame.objects.earliest("id").file)).unlink()
    broken.mkdir()
    monkeypatch.setattr(timelines, "memories", timelines.Memories())
    watch(FIRE[3:])
    assert (Frame.objects.filter(status="failed").count(), Alarm.objects.count()) == (0, 1)


def test_a_missing_file_is_set_aside_shows_and_blocks_nothing(store, watch):
    store([-5])
    frame = Frame.objects.get()
    storage.store().delete([frame.file])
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
