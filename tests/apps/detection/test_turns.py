import threading

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from plumewatch.apps.cameras.models import View
from plumewatch.apps.detection import turns
from plumewatch.apps.detection.far_views import views_far_from_the_crowd
from plumewatch.apps.detection.models import ViewLease
from plumewatch.apps.detection.services import process_views
from plumewatch.apps.detection.waiting import VIEWS_AT_ONCE, WaitingViews
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.health.inspection import accept_scene
from plumewatch.apps.health.models import Appearance
from plumewatch.vision import overlap
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.imaging.pictures import encode_jpeg
from tests.support import footage
from tests.support.scenes.masts import FIRE, Mast


def take_turn():
    return process_views(dict.fromkeys(View.objects.values_list("pk", flat=True), 0))


def outcomes(camera):
    frames = Frame.objects.filter(view__camera=camera).order_by("captured_at")
    return list(frames.values_list("status", "score", "is_spoilt", "heat"))


@pytest.fixture
def others(camera):
    return [camera.site.cameras.create(name=f"camera {number}") for number in range(3)]


def test_frames_that_are_committed_together_are_decided_as_they_are_alone(camera, others, watch):
    pictures = [footage.burning().picture(minute) for minute in range(-4, 5)]
    pictures[2], pictures[4] = pictures[2] * 0 + 120, pictures[4] // 30
    for target in (camera, others[0]):
        for minute, picture in enumerate(pictures):
            store_frame(camera=target, content=encode_jpeg(picture), captured_at=footage.at(minute))
            if target is camera:
                watch()
    watch()
    assert outcomes(camera) == outcomes(others[0])
    assert outcomes(camera)[2][2]
    assert len(set(Appearance.objects.values_list("stored", flat=True))) == 1


def test_more_views_and_frames_in_a_turn_need_no_more_queries(store, camera, others):
    def queries(minutes, cameras):
        for one in cameras:
            store(minutes, camera=one, fire=False)
        with CaptureQueriesContext(connection) as made:
            assert not take_turn()
        return len([one for one in made if "alarms_detection" not in one["sql"]])

    queries([-9, -8], [camera, *others])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(turns, "COMMITTED_WITHIN_S", 600)
        patch.setattr(turns, "RENEWED_EVERY_S", 600)
        assert queries([-7], [camera]) == queries([-6, -5], [camera, *others])


def test_one_result_that_cannot_be_stored_costs_no_other_frame(store, watch, camera, others, monkeypatch):
    for one in (camera, others[0]):
        store([-4, -3], camera=one)
    bad, record = Frame.objects.first(), turns.record_all
    monkeypatch.setattr(turns, "record_all", lambda run: 1 / 0 if bad in [one.frame for one in run] else record(run))
    watch()
    assert list(Frame.objects.exclude(status="judged")) == [bad]


def test_a_worker_that_has_lost_one_of_its_views_commits_nothing(store, others, monkeypatch):
    store([-4])
    store([-4], camera=others[0])
    look, lost = overlap.look, ViewLease.objects.filter(view__camera=others[0])
    monkeypatch.setattr(overlap, "look", lambda *given: (lost.update(holder=None), look(*given))[1])
    take_turn()
    assert set(Frame.objects.values_list("status", flat=True)) == {"pending"}


def test_a_scene_that_is_accepted_during_a_turn_stays_accepted(watch, monkeypatch):
    watch([-4])
    look = overlap.look
    monkeypatch.setattr(overlap, "look", lambda *given: (accept_scene(View.objects.get()), look(*given))[1])
    watch([-3])
    assert not Appearance.objects.exists()


def test_views_that_come_during_a_turn_share_the_next():
    taken, has_begun, may_end = [], threading.Event(), threading.Event()

    def take(views):
        taken.append(list(views))
        has_begun.set()
        may_end.wait(30)

    waiting = WaitingViews(threading.Semaphore(1), take)
    (first := threading.Thread(target=waiting.join, args=(1, 0))).start()
    has_begun.wait(30)
    for view in (2, 1, 3, 2):
        waiting.join(view, 0)
    may_end.set()
    first.join()
    assert taken == [[1], [2, 1, 3]]


def test_a_far_view_is_searched_while_a_storm_fills_every_slot_and_the_queue():
    taken, has_begun, may_end = [], threading.Event(), threading.Event()

    def take(views):
        taken.append(list(views))
        if "far" in views:
            may_end.set()
        has_begun.set()
        may_end.wait(30)

    waiting = WaitingViews(threading.Semaphore(1), take, lambda: [] if may_end.is_set() else ["far"])
    (first := threading.Thread(target=waiting.join, args=(0, 0))).start()
    has_begun.wait(30)
    for view in (storm := list(range(1, VIEWS_AT_ONCE + 2))):
        waiting.join(view, 0)
    first.join()
    assert (taken[:2], sorted(view for turn in taken[2:] for view in turn)) == ([[0], ["far"]], storm)


def test_only_views_that_are_far_from_a_crowd_overtake_it():
    def waits(name, place):
        return Frame.objects.create(view=Mast(name, place).view, captured_at=footage.at(0), width=1, height=1).view_id

    for number in range(8):
        waits(f"Storm {number}", FIRE.moved(45 * number, 3000))
    waits("Its edge", FIRE.moved(0, 120_000))
    assert views_far_from_the_crowd() == []
    pair, lone = [waits(name, Place(10, 10)) for name in ("First", "Second")], waits("Lone", Place(20, 20))
    assert views_far_from_the_crowd() == [lone, *pair]
