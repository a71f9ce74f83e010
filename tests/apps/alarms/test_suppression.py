from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from plumewatch.apps.alarms.lifecycle import wake_snoozed
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.alarms.suppression.models import Suppression
from plumewatch.apps.cameras.models import Camera
from plumewatch.vision.geometry.notation import decimal
from tests.support.scenes.masts import FIRE, OTHER_FIRE

KINDS = ["mask", "view snooze", "spot snooze", "rejection", "burn"]


def square(x, reach=0.04):
    return [[x - reach, 0.44], [x + reach, 0.44], [x + reach, 0.52], [x - reach, 0.52]]


def burn_at(call, place, hours=(-1, 2)):
    start, end = (timezone.now() + timedelta(hours=hour) for hour in hours)
    return call("post", "burns", place=decimal(place), starts_at=start, ends_at=end)


@pytest.fixture
def quieted(west, call):
    """Suppressions the plume that West sees at FIRE."""

    def suppression(kind):
        if kind == "mask":
            call("post", "masks", "admin", view=west.view.pk, outline=square(west.x_of(FIRE)))
        elif kind == "view snooze":
            call("post", "snoozes", view=west.view.pk, minutes=60)
        elif kind == "burn":
            # In front of the fire: on West's bearing, and well off East's.
            burn_at(call, west.camera.site.place.moved(west.camera.azimuth, 3000))
        elif kind == "rejection":
            call("post", "verdicts", alarm=west.sees().pk, decision="rejected", reason="cloud")
        else:
            call("post", f"alarms/{west.sees().pk}/snooze", minutes=60)
        alarm = west.sees(minute=1)
        assert alarm.state != "open"
        return alarm

    return suppression


@pytest.mark.parametrize("kind", KINDS)
def test_a_steady_plume_stays_quiet_and_is_still_recorded(quieted, west, kind):
    alarm = quieted(kind)
    later = west.sees(minute=20, size=0.025)
    assert (later.pk, later.state, later.detections.count() >= 2) == (alarm.pk, alarm.state, True)


@pytest.mark.parametrize("kind", KINDS)
def test_every_quieting_gives_way_to_a_plume_that_grows(quieted, west, kind):
    quieted(kind)
    grown = west.sees(minute=10, size=0.15)
    assert (grown.is_new, grown.gave_way, grown.incident.state) == (True, "grew", "suspected")


@pytest.mark.parametrize("kind", KINDS)
def test_every_quieting_gives_way_at_once_to_a_further_mast(quieted, west, east, kind):
    quieted(kind)
    witness = east.sees(minute=2)
    woken = Alarm.objects.filter(view=west.view).latest("id")
    assert (woken.is_new, woken.gave_way, woken.incident_id) == (True, "further_mast", witness.incident_id)
    assert woken.incident.place.towards(FIRE)[1] < 30


@pytest.mark.parametrize("kind", KINDS[1:])
def test_all_but_a_mask_end_by_themselves(quieted, west, kind):
    quieted(kind)
    Suppression.objects.update(starts_at=F("starts_at") - timedelta(hours=3), ends_at=F("ends_at") - timedelta(hours=3))
    assert west.sees(minute=2).is_new


@pytest.mark.parametrize("kind", ["mask", "spot snooze", "rejection", "burn"])
def test_other_sectors_still_alarm(quieted, west, kind):
    quieted(kind)
    assert west.sees(FIRE.moved(300, 3000), minute=2, track=2).is_new


def test_a_rejection_quiets_its_spot_for_thirty_minutes_of_footage(quieted, west):
    quieted("rejection")
    assert [west.sees(minute=minute, track=track).state for minute, track in [(29, 2), (31, 3)]] == ["quieted", "open"]


def test_undoing_a_rejection_ends_its_quiet(quieted, west, call):
    call("post", f"alarms/{quieted('rejection').pk}/undo")
    assert west.sees(minute=2, track=2).state == "open"


def test_undoing_a_snooze_rings_again(quieted, call):
    assert call("post", f"alarms/{quieted('spot snooze').pk}/undo")["state"] == "open"


def test_two_masts_that_ring_for_one_cloud_can_both_be_rejected(west, east, call):
    for minute, alarm in enumerate([west.sees(), east.sees()], 1):
        call("post", "verdicts", alarm=alarm.pk, decision="rejected")
        west.sees(minute=minute), east.sees(minute=minute)
    assert list(Alarm.objects.values_list("state", flat=True)) == ["rejected"] * 2


def test_a_burn_quiets_every_mast_that_looks_at_it_but_only_in_its_hours(west, east, call):
    burn_at(call, FIRE)
    burn_at(call, OTHER_FIRE, hours=(1, 2))
    assert [mast.sees().state for mast in (west, east)] == ["quieted"] * 2
    assert east.sees(OTHER_FIRE, minute=60 * 0.9, track=2).state == "open"


def test_a_fire_that_grows_fast_from_the_start_is_not_snoozed_for_that(west, call):
    call("post", "snoozes", view=west.view.pk, minutes=60)
    assert [west.sees(minute=minute, size=size).state for minute, size in [(0, 0.01), (4, 0.13)]] == ["quieted", "open"]


def test_a_removed_mask_no_longer_quiets(quieted, west, call):
    call("delete", f"masks/{quieted('mask').quieted_by_id}", "admin")
    assert (west.sees(minute=2).is_new, call("get", "masks")["results"]) == (True, [])


@pytest.mark.parametrize(
    ("outline", "cause"),
    [
        ([[0, 0], [1, 0], [1, 1], [0, 1]], "at most half"),
        ([[0, 0], [0.2, 0.2], [0.2, 0], [0, 0.2]], "cross itself"),
        ([[0, 0], [0.2, 0.2]], "at least 3"),
        ([[0, 0], [200, 0], [0, 200]], "less than or equal to 1"),
    ],
)
def test_a_bad_mask_is_refused(west, call, outline, cause):
    assert cause in str(call("post", "masks", "admin", 400, view=west.view.pk, outline=outline))


def test_nothing_but_a_mask_can_be_made_to_last(west, call):
    call("post", "snoozes", view=west.view.pk, minutes=25 * 60, status=400)
    now = timezone.now()
    call("post", "burns", place="40, -8", starts_at=now, ends_at=now + timedelta(days=8), status=400)
    assert not Suppression.objects.exists()


@pytest.mark.parametrize("kind", ["spot snooze", "rejection"])
def test_smoke_that_has_left_its_quieted_spot_rings_with_its_own_bearing(quieted, west, kind):
    before = quieted(kind).bearing
    elsewhere = west.sees(minute=3, drift=0.25)
    assert (elsewhere.is_new, elsewhere.bearing - before) == (True, pytest.approx(26.6, abs=0.2))


def test_a_snoozed_alarm_comes_back_though_its_camera_has_died(quieted):
    alarm = quieted("spot snooze")
    wake_snoozed()
    assert (Alarm.objects.get().state, alarm.incident.state) == ("quieted", "suspected")
    Suppression.objects.update(ends_at=timezone.now())
    wake_snoozed()
    assert Alarm.objects.get().is_new


def test_a_slow_clock_keeps_neither_an_ended_burn_nor_a_mask_from_giving_way(west, east, call, quieted):
    call("delete", f"burns/{burn_at(call, OTHER_FIRE, hours=(-3, 1))['id']}")
    assert west.sees(OTHER_FIRE, minute=-60, track=2).is_new
    quieted("mask")
    east.sees(minute=-90)
    assert Alarm.objects.get(view=west.view, track=1).gave_way == "further_mast"


def test_a_plume_that_rings_after_a_pose_was_corrected_has_the_new_bearing(quieted, west, call):
    before = quieted("view snooze").bearing
    call("patch", f"views/{west.view.pk}", "admin", azimuth=west.camera.azimuth + 20)
    west.camera = Camera.objects.get(pk=west.camera.pk)
    assert west.sees(minute=10, size=0.15).bearing == pytest.approx(before + 20, abs=0.11)
