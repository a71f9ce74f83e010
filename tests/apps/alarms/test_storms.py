import random

from django.db import connection
from django.test.utils import CaptureQueriesContext

from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.alarms.models import Alarm
from plumewatch.vision.geometry.earth import Place
from tests.support.scenes.masts import FIRE, OTHER_FIRE, WEST, Mast


def round_about(fire, count, distance_m=12_000):
    return [Mast(f"{fire} {n}", fire.moved(10 + 360 * n / count, distance_m), facing=fire) for n in range(count)]


def fires():
    """The alarms of each incident, by their masts' names."""
    incidents = Incident.objects.exclude(alarms=None)
    return sorted(sorted(one.alarms.values_list("view__camera__site__name", flat=True)) for one in incidents)


def test_many_masts_make_one_incident_of_each_fire_and_a_verdict_takes_none_apart(call):
    first, second = round_about(FIRE, 9), round_about(OTHER_FIRE, 7)
    for masts, fire in [(first[:5], FIRE), (second, OTHER_FIRE), (first[5:], FIRE)]:
        alarms = [mast.sees(fire) for mast in masts]
    call("post", "verdicts", alarm=alarms[0].pk, decision="confirmed")
    assert fires() == [[mast.camera.site.name for mast in masts] for masts in (first, second)]
    assert Incident.objects.get(state="confirmed").place.towards(FIRE)[1] < 30


def test_a_second_plume_or_a_corrected_bearing_is_not_swallowed_by_a_fire_that_many_see(call):
    masts = round_about(FIRE, 9)
    alarms = [mast.sees() for mast in masts]
    masts[-1].sees(FIRE.moved(0, 20), track=2)
    call("post", f"alarms/{alarms[0].pk}/source", x=0.1, y=0.5)
    assert sorted(map(len, fires())) == [1, 1, 8]


def test_a_storm_at_the_same_latitude_far_away_neither_parts_two_masts_nor_costs_them_anything(west, east):
    def queries_for(mast):
        with CaptureQueriesContext(connection) as queries:
            mast.sees(mast.facing)
        return len(queries)

    elsewhere, alone = Place(FIRE.latitude, 20), queries_for(west)
    for mast in round_about(elsewhere, 26):
        mast.sees(elsewhere)
    assert queries_for(Mast("Other", Place(WEST.latitude, 40))) == alone
    assert east.sees().incident == Alarm.objects.get(view=west.view).incident


def test_masts_on_both_sides_of_the_date_line_see_one_fire():
    fire = Place(-16.8, 179.99)
    for mast in round_about(fire, 3):
        mast.sees(fire)
    assert list(map(len, fires())) == [3]


def test_in_a_crowd_later_masts_correct_early_guesses_from_uncalibrated_bearings():
    rng = random.Random(3)
    places = [FIRE.moved(0, 20_000 * north).moved(90, 20_000 * east) for north in range(4) for east in range(4)]
    burning = [FIRE.moved(0, rng.uniform(0, 60_000)).moved(90, rng.uniform(0, 60_000)) for _ in range(7)]
    sights = [(mast, fire) for mast in places for fire in sorted(burning, key=lambda one: mast.towards(one)[1])[:3]]
    fire_of = {}
    for index, (place, fire) in enumerate(rng.sample(sights, len(sights))):
        mast = Mast(str(place), place, f"camera-{index}", facing=fire)
        mast.view.pose_error = None
        mast.view.save()
        fire_of[mast.sees(fire).pk] = fire
    incidents = Incident.objects.exclude(alarms=None)
    assert sorted([*{fire_of[alarm.pk] for alarm in one.alarms.all()}] for one in incidents) == sorted(
        [fire] for fire in burning
    )
