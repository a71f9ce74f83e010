"""A verdict teaches every camera at once, within bounds."""

from dataclasses import replace

import pytest
from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm, GaveWay, State, unpacked
from plumewatch.apps.alarms.precedents import standing_precedents, verdicts_for
from plumewatch.apps.cameras.models import Site, View
from plumewatch.apps.console.queue import open_alarms
from plumewatch.apps.notifications.models import Delivery, Rule
from plumewatch.apps.registry.detectors import starting_detector
from plumewatch.core.scope import EVERYWHERE
from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.inference.detector import Detector, Findings
from plumewatch.vision.inference.verifier import CloseUps
from plumewatch.vision.tracking.rule import Rule as DecisionRule
from tests.support.scenes.masts import FIRE, OTHER_FIRE
from tests.support.scripted import features, spoken

SPOT = Box(0.4, 0.4, 0.44, 0.46)
FAIR, SURE = 0.3, 4


@pytest.fixture
def sees(watch, monkeypatch):
    """Something on a camera that the verifier puts that far above the threshold. Gives its latest alarm."""
    policy = replace(spoken(starting_detector().policy), fitted=DecisionRule(verifier=1), threshold=0.5)
    monkeypatch.setattr(starting_detector(), "policy", policy)

    def seen(camera, odds=FAIR, minutes=range(3), look=0, box=SPOT):
        monkeypatch.setattr(Detector, "detect", lambda *given: Findings((Detection(box, 0.8),), None))
        monkeypatch.setattr(CloseUps, "__call__", lambda *given: features(odds, look))
        watch([minute - 20 for minute in minutes], fire=False, camera=camera)
        return Alarm.objects.filter(view__camera=camera).order_by("id").last()

    return seen


@pytest.fixture
def other():
    def made(name):
        return Site.objects.create(name=name, latitude=50, longitude=0).cameras.create(name=name)

    return made


@pytest.fixture
def rejected(sees, camera, call):
    call("post", "verdicts", alarm=(alarm := sees(camera)).pk, decision="rejected", reason="glare")
    return alarm


@pytest.mark.parametrize(
    ("odds", "look", "state"), [(FAIR, 0, State.QUIETED), (SURE, 0, State.OPEN), (FAIR, 1, State.OPEN)]
)
def test_a_look_alike_on_another_camera_stays_quiet_unless_it_is_plain(rejected, sees, other, odds, look, state):
    assert sees(other("far"), odds, look=look).state == state


def test_it_pages_nobody_says_why_and_rings_once_the_verdict_is_undone(
    rejected, sees, other, call, signed_in, receiver
):
    call("post", "rules", "admin", name="all", channel="webhook", address=receiver.address, events=["raised"])
    suppression = sees(far := other("far"))
    page = signed_in("operator").get(suppression.get_absolute_url()).text
    assert "Like 1 that was rejected as glare" in page
    assert f"/frames/{Alarm.objects.get(pk=rejected.pk).frame_id}/image/" in page.partition("look-alikes")[2]
    assert call("get", f"alarms/{suppression.pk}")["is_look_alike"]
    assert Rule.objects.exists()
    assert not Delivery.objects.filter(alarm=suppression).exists()

    call("post", f"alarms/{rejected.pk}/undo")
    ringing = sees(far, minutes=[3])
    assert (ringing, ringing.state, ringing.is_look_alike) == (suppression, State.OPEN, False)
    assert Delivery.objects.filter(alarm=suppression).exists()
    assert "that was rejected" not in signed_in("operator").get(suppression.get_absolute_url()).text


def test_it_rings_when_it_grows(rejected, sees, other):
    suppression = sees(far := other("far"))
    grown = sees(far, minutes=[3], box=SPOT.grown(0.03, 0.03))
    assert (grown, suppression.state, grown.state) == (suppression, State.QUIETED, State.OPEN)


@pytest.mark.parametrize("is_held_too", [False, True])
@pytest.mark.parametrize(("seen", "state"), [(FIRE, State.OPEN), (FIRE._replace(latitude=39.9), State.QUIETED)])
def test_it_rings_when_another_mast_sees_it(west, east, is_held_too, seen, state):
    assert west.sees(is_held=True).state == State.QUIETED
    if seen is not FIRE:
        View.objects.filter(pk=east.view.pk).update(azimuth=east.camera.site.place.towards(seen)[0])
        east.view.refresh_from_db()
    east.sees(seen, is_held=is_held_too)
    again = west.sees(minute=1, is_held=True)
    assert (again.state, again.gave_way == GaveWay.FURTHER_MAST) == (state, state == State.OPEN)


def test_a_verdict_reorders_the_alarms_that_already_ring(sees, other, call, signed_in):
    first, like_it, unlike = (
        sees(other(name), odds, look=look) for name, odds, look in [("a", 1, 0), ("b", 1.2, 0), ("c", 1, 1)]
    )
    assert open_alarms(EVERYWHERE, 10)[0] == like_it
    call("post", "verdicts", alarm=first.pk, decision="rejected")
    assert open_alarms(EVERYWHERE, 10) == [unlike, like_it]
    call("post", "verdicts", "curator", alarm=first.pk, decision="confirmed", overturn=True)
    assert open_alarms(EVERYWHERE, 10) == [like_it, unlike]
    assert "Like 1 confirmed fire" in signed_in("operator").get(like_it.get_absolute_url()).text


def test_a_known_burn_teaches_nothing_and_a_verdict_ends_by_itself(rejected, call):
    def levels():
        return standing_precedents().likeness(SPOT, unpacked(rejected.appearance)).levels

    assert levels() < 0
    Alarm.objects.update(raised_at=timezone.now().replace(year=2020))
    assert levels() == 0
    Alarm.objects.update(raised_at=timezone.now())
    call("post", "verdicts", alarm=rejected.pk, decision="rejected", reason="known_burn", overturn=True)
    assert levels() == 0


def test_pictures_of_other_sites_are_not_shown(rejected, sees, other, user, call, signed_in):
    suppression = sees(far := other("far"))
    call("put", f"users/{user('operator').pk}/sites", "admin", sites=[far.site_id])
    page = signed_in("operator").get(suppression.get_absolute_url()).text
    assert "Like 1 that was rejected" in page
    assert rejected.get_absolute_url() not in page


def test_with_no_verifier_a_place_is_doubted_until_a_fire_there_or_a_move(west, call):
    def levels():
        return verdicts_for(View.objects.get(pk=west.view.pk))(alarm.box, None).levels

    call("post", "verdicts", alarm=(alarm := west.sees()).pk, decision="rejected")
    call("post", "verdicts", alarm=west.sees(OTHER_FIRE, minute=200, track=2).pk, decision="confirmed")
    assert levels() < 0
    call("post", "verdicts", alarm=(fire := west.sees(minute=300, size=0.2, track=3)).pk, decision="confirmed")
    assert levels() > 0
    call("post", f"alarms/{fire.pk}/undo")
    View.objects.filter(pk=west.view.pk).update(picture_fault="moved")
    assert levels() == 0
    call("post", f"views/{west.view.pk}/accept", "admin")
    assert levels() == 0
