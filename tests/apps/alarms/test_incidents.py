from datetime import UTC, datetime

import pytest

from plumewatch.apps.alarms.incidents.models import OPEN_STAGES, Incident
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.alarms.selections import reject
from plumewatch.apps.cameras.models import Camera, Site
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.maps.terrain import add_terrain
from plumewatch.vision.datasets.reader import read_dataset
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.notation import decimal
from plumewatch.vision.imaging.pictures import encode_jpeg
from plumewatch.vision.simulator.network import views_of_a_fire
from plumewatch.vision.simulator.terrain import place_of
from tests.support import footage
from tests.support.fleet import import_cameras
from tests.support.scenes.masts import FIRE, OTHER_FIRE, WEST, Mast


def open_incidents():
    return list(Incident.objects.filter(state__in=OPEN_STAGES).order_by("id"))


def members():
    return [[alarm.pk for alarm in incident.live_alarms()] for incident in open_incidents()]


def test_one_mast_gives_a_bearing_and_a_far_one_places_the_fire(west, east):
    west.sees()
    Mast("West", WEST, "west-2").sees(FIRE.moved(90, 60), minute=17 / 60)
    assert [incident.place for incident in open_incidents()] == [None]
    east.sees(minute=34 / 60)
    [incident] = open_incidents()
    assert (incident.method, incident.alarms.count()) == ("crossed", 3)
    assert incident.place.towards(FIRE)[1] < min(60, incident.major_m)


def test_a_drifting_plume_keeps_its_sources_bearing(west):
    first = west.sees()
    later = west.sees(minute=10, size=0.1, drift=0.2)
    assert (later.pk, later.bearing) == (first.pk, first.bearing)


def test_two_plumes_in_a_view_get_their_own_verdicts_and_the_false_one_places_nothing(west, east, call):
    real, cloud, far = west.sees(), west.sees(OTHER_FIRE, track=2), east.sees()
    assert members() == [[real.pk], [cloud.pk], [far.pk]]
    call("post", "verdicts", alarm=cloud.pk, decision="rejected")
    assert members() == [[real.pk, far.pk]]
    assert open_incidents()[0].place.towards(FIRE)[1] < 30


def test_a_selection_is_rejected_at_once_but_for_a_fire_confirmed_meanwhile(west, east, call, user):
    real, cloud, far, dust = west.sees(), west.sees(OTHER_FIRE, track=2), east.sees(), east.sees(OTHER_FIRE, track=2)
    call("post", "verdicts", alarm=real.pk, decision="confirmed")
    verdicts = reject(alarm_ids=[real.pk, cloud.pk, dust.pk], user=user("operator"), reason="cloud")
    assert [(one.alarm, one.alarm.state, one.reason) for one in verdicts] == [
        (alarm, "rejected", "cloud") for alarm in (cloud, dust)
    ]
    assert (members(), open_incidents()[0].state) == ([[real.pk, far.pk]], "confirmed")
    assert west.sees(OTHER_FIRE, track=2, minute=1).state == "rejected"


def test_a_ghost_is_taken_apart_when_more_bearings_come_and_a_person_merges_the_rest(west, east, call, signed_in):
    a, d = west.sees(), east.sees(OTHER_FIRE, track=2)
    assert members() == [[a.pk, d.pk]]
    c, b = west.sees(OTHER_FIRE, track=2), east.sees()
    assert [incident.place for incident in open_incidents()] == [None] * 4
    assert signed_in("operator").get(a.get_absolute_url()).text.count("Same fire?") == 2

    for first, second, fire in [(a, b, FIRE), (c, d, OTHER_FIRE)]:
        first, second = (Alarm.objects.get(pk=one.pk).incident_id for one in (first, second))
        merged = call("post", f"incidents/{first}/merge", other=second)
        assert Place(merged["latitude"], merged["longitude"]).towards(fire)[1] < 30


def test_a_split_holds_against_later_alarms(west, east, call):
    first, second = west.sees(), east.sees()
    call("post", f"incidents/{first.incident_id}/split", alarms=[first.pk, second.pk], status=400)
    call("post", f"incidents/{first.incident_id}/split", alarms=[second.pk])
    call("post", "verdicts", alarm=second.pk, decision="confirmed")
    assert [(one.state, one.place) for one in open_incidents()] == [("suspected", None), ("confirmed", None)]


def test_a_merge_keeps_owner_reference_notes_and_links(west, east, call, signed_in):
    first, second = west.sees().incident_id, east.sees(minute=120).incident_id
    call("patch", f"incidents/{second}", owner="operator", reference="CAD-7", state="dispatched")
    call("post", f"incidents/{second}/notes", text="Two engines sent")
    merged = call("post", f"incidents/{second}/merge", other=first)
    assert [merged[name] for name in ("id", "owner", "reference", "state")] == [
        first,
        "operator",
        "CAD-7",
        "dispatched",
    ]
    for path in (f"/incidents/{second}/", f"/incidents/{first}/report/", "/incidents/"):
        assert "Two engines sent" in signed_in("curator").get(path).text, path
    call("patch", f"incidents/{second}", reference="late", status=409)


def test_a_pin_wins_until_it_is_removed(west, east, call):
    path = f"incidents/{west.sees().incident_id}/pin"
    assert call("post", path, place="40°03'36\"N 8°01'48\"W")["method"] == "pinned"
    east.sees()
    assert [(one.method, one.alarms.count()) for one in open_incidents()] == [("pinned", 2)]
    assert call("delete", path)["method"] == "crossed"
    assert "no position" in call("post", path, place="near the lake", status=400)["place"][0]


def test_a_phoned_in_fire_draws_in_its_alarm_and_outlives_a_rejection(west, call):
    reported = call("post", "incidents", place=decimal(FIRE), note="Caller on the N17")
    alarm = west.sees()
    assert alarm.incident_id == reported["id"]
    call("post", "verdicts", alarm=alarm.pk, decision="rejected")
    assert [one.state for one in open_incidents()] == ["suspected"]


def test_the_state_follows_verdicts_until_a_person_sets_it(west, east, call):
    alarm = west.sees()
    path, states = f"incidents/{alarm.incident_id}", []
    for decision in ("rejected", "confirmed"):
        call("post", "verdicts", alarm=alarm.pk, decision=decision, overturn=True)
        states.append(call("get", path)["state"])
    states.append(call("patch", path, state="closed")["state"])
    assert east.sees().incident_id != alarm.incident_id
    states.append(call("patch", path, state="suspected")["state"])
    assert states == ["dismissed", "confirmed", "closed", "confirmed"]


@pytest.mark.parametrize("state", ["contained", "closed"])
def test_a_flare_up_rings_again(west, call, state):
    alarm = west.sees(size=0.1)
    call("post", "verdicts", alarm=alarm.pk, decision="confirmed")
    west.sees(minute=60)
    call("patch", f"incidents/{alarm.incident_id}", state=state)
    assert west.sees(minute=61).pk == alarm.pk
    flare_up = west.sees(minute=70, size=0.06)
    assert (flare_up.is_new, flare_up.incident.is_open) == (True, True)


def test_a_distant_pin_and_an_emptied_incident_capture_nothing(west, east, call):
    alarm = east.sees()
    call("patch", f"incidents/{alarm.incident_id}", state="dispatched")
    call("post", "verdicts", alarm=alarm.pk, decision="rejected")
    call("post", "incidents", place=decimal(WEST.moved(west.camera.azimuth, 80_000)))
    assert west.sees(minute=45).incident_id == 3


def test_a_plume_marked_by_hand_is_the_one_that_the_model_then_finds(west, east, call, store):
    frame, _ = store_frame(camera=west.camera, content=footage.jpeg(1))
    marked = [call("post", "alarms", frame=frame.pk, x=west.x_of(FIRE), y=0.5)["id"] for _ in range(2)]
    assert marked == [west.sees(minute=1).pk] * 2
    assert east.sees().incident.method == "crossed"


def test_correcting_a_cameras_azimuth_moves_its_open_alarms(west, call):
    west.sees()
    call("patch", f"cameras/{west.camera.pk}", "admin", azimuth=100)
    assert Alarm.objects.get().bearing == 100


@pytest.mark.parametrize("step", ["set_bearing", "find_suppression", "regroup", "notify"])
def test_a_fault_in_a_side_step_never_keeps_an_alarm_off_the_console(west, monkeypatch, signed_in, step):
    monkeypatch.setattr(f"plumewatch.apps.alarms.lifecycle.{step}", lambda *args, **kwargs: 1 / 0)
    assert west.sees().is_new
    assert "Confirm fire" in signed_in("operator").get("/").text


def test_a_camera_with_no_known_direction_still_gets_an_incident(west):
    x = west.x_of(FIRE)
    west.x_of = lambda fire: x
    Camera.objects.update(azimuth=None)
    west.camera.refresh_from_db()
    alarm = west.sees()
    assert (alarm.bearing, alarm.incident.state) == (None, "suspected")


def test_in_simulation_one_mast_is_within_5_percent_and_two_within_200_m(watch):
    add_terrain(footage.terrain_file(), "hills")
    views = views_of_a_fire(footage.burning().terrain, 10_000, seed=0)
    fire, misses = place_of(views[0].fire), []
    for view in views:
        lens = view.lens
        site = Site.objects.create(name=view.site, elevation_m=lens.position[2], **place_of(lens.position)._asdict())
        camera = site.cameras.create(name=view.camera, azimuth=lens.azimuth, fov=lens.fov)
        camera.views.create(tilt=lens.tilt, pose_error=0.05)
        for minute in range(-4, 8):
            store_frame(camera=camera, content=encode_jpeg(view.picture(minute)), captured_at=footage.at(minute))
        watch()
        [incident] = open_incidents()
        misses.append((incident.method, incident.place.towards(fire)[1]))
    assert misses == [("terrain", pytest.approx(0, abs=500)), ("crossed", pytest.approx(0, abs=200))]


def replay_together(shared_data, watch, fire):
    import_cameras((shared_data / "figlib/cameras.csv").read_text())
    for file in sorted(shared_data.glob(f"figlib/train/*_{fire}*/*.jpg"), key=lambda file: file.name):
        camera = Camera.objects.filter(name__startswith=file.parent.name.split("_")[-1]).earliest("name")
        store_frame(camera=camera, content=file.read_bytes(), name=file.name)
        watch()


def test_cranston_seen_from_two_masts_is_one_incident(shared_data, watch, tmp_path):
    replay_together(shared_data, watch, "Cranston")
    labelled = {
        one.site: one
        for folder in shared_data.glob("figlib/train/*_Cranston*")
        for one in read_dataset(folder, tmp_path)
    }
    on_the_plume = [
        alarm
        for alarm in Alarm.objects.filter(last_seen_at__gte=datetime(2018, 7, 25, 18, 56, tzinfo=UTC))
        if any(
            map(alarm.box.overlaps, labelled[alarm.view.camera.name[:2]].nearest_boxes(alarm.last_seen_at.timestamp()))
        )
    ]
    assert {alarm.view.camera.site.name for alarm in on_the_plume} == {"High Point", "Santiago Peak"}
    [incident] = {alarm.incident for alarm in on_the_plume}
    assert incident.method == "crossed"


def test_alison_seen_twice_from_one_mast_is_not_triangulated(shared_data, watch):
    replay_together(shared_data, watch, "Alison")
    assert Alarm.objects.values("view").distinct().count() == 2
    assert {incident.place for incident in open_incidents()} == {None}
