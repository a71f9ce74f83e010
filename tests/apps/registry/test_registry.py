import shutil
from datetime import timedelta
from unittest.mock import Mock

import numpy as np
import pytest
from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Camera, Site
from plumewatch.apps.datasets.versions import cut_version
from plumewatch.apps.detection import timelines
from plumewatch.apps.detection.models import ViewLease
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.health.models import Notice
from plumewatch.apps.jobs.models import Job
from plumewatch.apps.maps.terrain import add_terrain
from plumewatch.apps.notifications.models import Delivery, Rule
from plumewatch.apps.registry import promotion, shadow, storage, watching
from plumewatch.apps.registry.detectors import stored_detector
from plumewatch.apps.registry.models import Deployment, Provenance, Schedule, StoredModel
from plumewatch.apps.registry.services import keep_schedule
from plumewatch.apps.registry.storage import archive_of, find_model, register, starting_model
from plumewatch.vision.inference.manifest import model_folder
from plumewatch.vision.inference.training_footage import TRAINING_FOOTAGE, TrainingFootage
from plumewatch.vision.model_import.importer import Claims, bring_in
from tests.support import footage
from tests.support.networks import constant_network, yolo_rows


@pytest.fixture
def adopt(tmp_path_factory):
    def adopted(source, fields=None, **claims):
        folder = bring_in(str(source), tmp_path_factory.mktemp("scratch"), Claims(**claims))
        return register(folder, Provenance.IMPORTED, **fields or {})

    return adopted


@pytest.fixture
def blind(adopt, tmp_path):
    return adopt(constant_network(tmp_path / "blind.onnx", yolo_rows((9, 9, 9, 9, 0))), training_sites=("elsewhere",))


@pytest.fixture
def twin(adopt):
    return adopt(model_folder("default"), {"parent": starting_model()}, name="twin", threshold=0.45)


@pytest.fixture
def compared(take_in, call, run_jobs, tmp_path):
    def comparing(model, site="new"):
        take_in(footage.write_labelled(tmp_path / site, [f"20260714_Oak_{site}-n"], range(-4, 8)))
        call("post", f"models/{model.pk}/compare", "admin")
        return run_jobs().outcome

    return comparing


def test_a_model_goes_out_and_comes_back_as_the_same_one(twin, api, run_jobs):
    with archive_of(twin).open("rb") as archive:
        assert api("admin").post("/api/v1/models/import/", {"file": archive, "repository": ""}).status_code == 202
    assert run_jobs().result == {"model": twin.pk}
    assert (twin.manifest.licence, twin.manifest.trainable(twin.folder).network) == ("CC-BY-NC-SA-4.0", "default")


def test_a_candidate_that_loses_a_fire_needs_a_person_to_insist(blind, compared, call, signed_in):
    assert compared(blind) == "It loses 1 fire that default finds."
    page = signed_in("admin").get(blind.get_absolute_url()).text
    assert "1 fire lost" in page
    assert signed_in("admin").get("/comparisons/1/clips/0/").content.startswith(b"RIFF")
    assert "loses 1 fire" in call("post", "promotions", "admin", 409, model=blind.pk)["detail"]
    assert "loses 1 fire" in call("post", "promotions", "admin", model=blind.pk, insist=True)["overruled"]


def test_a_site_that_either_trained_on_is_no_evidence(twin, compared, call, signed_in):
    assert compared(twin, site="lp").startswith("Not compared")
    assert "Not compared" in signed_in("admin").get(twin.get_absolute_url()).text
    call("post", "promotions", "admin", 409, model=twin.pk)
    assert not promotion.promote_if_better(twin)


def test_a_candidate_that_loses_nothing_goes_live_without_a_fuss(twin, compared):
    assert compared(twin) == "It loses no held-out fire."
    assert promotion.promote_if_better(twin)
    assert list(watching.live_models()) == [twin]


def test_promotion_and_roll_back_take_hold_at_the_next_frame_for_their_cameras_only(blind, twin, watch, call, camera):
    other = camera.site.cameras.create(name="other")
    watch(range(-4, 2))
    watch(range(-4, 2), camera=other)
    promotion = call("post", "promotions", "admin", model=blind.pk, cameras=[other.pk], insist=True)
    watch(range(2, 6))
    watch(range(2, 6), camera=other)
    assert [(one.view.camera, one.model) for one in Alarm.objects.all()] == [(camera, "default")]
    call("post", f"promotions/{promotion['id']}/roll-back", "admin")
    call("post", "promotions", "admin", model=twin.pk, insist=True)
    watch([6, 7], camera=other)
    # Two frames suffice, since its memory was rebuilt from those that the blind model judged.
    assert other.views.get().alarms.get().model == "twin"
    assert set(Frame.objects.values_list("status", flat=True)) == {"judged"}


@pytest.fixture
def needy(adopt, tmp_path):
    network = constant_network(tmp_path / "needy.onnx", yolo_rows((9, 9, 9, 9, 0)), (1, 4, 64, 64))
    return adopt(network, data_model="rgb-distance")


def test_a_model_that_needs_terrain_is_said_to_watch_only_the_cameras_that_have_it(
    needy, camera, call, watch, signed_in
):
    terrain = add_terrain(footage.terrain_file(), "Hills")
    middle = {"latitude": (terrain.south + terrain.north) / 2, "longitude": (terrain.west + terrain.east) / 2}
    hill = Site.objects.create(name="Hill", **middle)
    calibrated, rough = (hill.cameras.create(name=name, azimuth=0, fov=60) for name in ("calibrated", "rough"))
    calibrated.views.create(tilt=0)
    Site.objects.filter(pk=camera.site_id).update(latitude=10)
    for one in (camera, rough):
        one.views.create()
    assert "2 cameras lack, so default would" in call("post", "promotions", "admin", 409, model=needy.pk)["detail"]
    call("post", "promotions", "admin", model=needy.pk, insist=True)
    assert watching.live_models() == {needy: [calibrated.pk], starting_model(): [camera.pk, rough.pk]}
    for address in ("/models/", needy.get_absolute_url()):
        page = signed_in("admin").get(address).text
        assert "none under the mast" in page
        assert "only a calibrated view" in page
    watch([-4], camera=calibrated)
    assert (Notice.objects.count(), watching.live_models()[needy]) == (0, [calibrated.pk])


def test_a_model_is_not_said_to_watch_a_camera_while_it_fails_there(blind, camera, call, watch, signed_in, monkeypatch):
    call("post", "promotions", "admin", model=blind.pk, insist=True)
    with monkeypatch.context() as broken:
        broken.setattr(stored_detector(blind.digest), "detect", lambda *given: 1 / 0)
        watch([-4, -3, -2])
    assert watching.live_models() == {starting_model(): [camera.pk]}
    assert "It fails: division by zero" in signed_in("admin").get("/models/").text
    watch([-1])
    assert watching.live_models() == {blind: [camera.pk]}


def test_an_archived_camera_is_not_counted_as_watched(blind, camera, call):
    other = camera.site.cameras.create(name="other")
    call("post", "promotions", "admin", model=blind.pk, cameras=[other.pk], insist=True)
    Camera.objects.filter(pk=other.pk).update(archived_at=timezone.now())
    assert watching.live_models() == {starting_model(): [camera.pk]}


@pytest.mark.parametrize("is_for_all", [True, False])
def test_a_promotion_whose_cameras_disagree_with_its_choice_is_refused(blind, camera, api, is_for_all):
    form = {"model": blind.pk, "insist": True, "is_for_all": is_for_all, "cameras": [camera.pk] * is_for_all}
    assert list(api("admin").post("/api/v1/promotions/", form).json()) == ["cameras"]
    assert not Deployment.objects.exists()
    assert api("admin").post("/api/v1/promotions/", {"model": blind.pk, "insist": True}).json()["is_for_all"]


def test_a_roll_back_says_first_what_it_will_do_and_a_repeat_undoes_nothing_more(blind, twin, camera, call, signed_in):
    _, last = (call("post", "promotions", "admin", model=one.pk, insist=True) for one in (twin, blind))
    back = f"promotions/{last['id']}/roll-back"
    question = call("post", back, "admin", 409, ask_first=True)["detail"]
    assert question == "Roll back the promotion of blind? 1 camera goes back to twin."
    assert list(watching.live_models()) == [blind]
    call("post", back, "admin")
    assert call("post", back, "admin", 400)["detail"] == "It is rolled back already."
    assert list(watching.live_models()) == [twin]
    page = signed_in("admin").get("/models/").text
    assert page.index(">Rolled back<") < page.index(">Roll back<")


def test_a_model_is_never_left_both_live_and_in_shadow(blind, camera, call, signed_in):
    default, promoted = starting_model(), call("post", "promotions", "admin", model=blind.pk, insist=True)
    call("post", f"models/{default.pk}/shadow", "admin", on=True)
    call("post", f"promotions/{promoted['id']}/roll-back", "admin")
    assert call("get", f"models/{default.pk}")["shadow_since"] is None
    assert "live on every camera" in call("post", f"models/{default.pk}/shadow", "admin", 400, on=True)["detail"]
    StoredModel.objects.filter(pk=default.pk).update(shadow_since=timezone.now())
    assert "Stop the shadow" in signed_in("admin").get(default.get_absolute_url()).text


@pytest.mark.parametrize("is_promoted", [False, True])
def test_a_models_page_builds_no_record_of_a_camera_that_is_watched(
    blind, twin, camera, signed_in, monkeypatch, is_promoted
):
    Camera.objects.bulk_create(Camera(site=camera.site, name=f"more-{number}") for number in range(30))
    if is_promoted:
        promotion.promote(twin, insist=True, user=None)
    browser, built = signed_in("admin"), Mock(wraps=Camera.from_db)
    monkeypatch.setattr(Camera, "from_db", built)
    assert browser.get(blind.get_absolute_url()).text.count('name="cameras"') == 31
    assert "watches 31 cameras" in browser.get("/models/").text
    assert built.call_count == 0


def test_installed_models_are_hashed_no_more_once_registered_but_get_lost_files_back(db, monkeypatch):
    default, hashed = find_model("default"), Mock(wraps=storage.digest_of_model)
    monkeypatch.setattr(storage, "digest_of_model", hashed)
    assert (find_model("default"), starting_model(), hashed.call_count) == (default, default, 0)
    shutil.rmtree(default.folder)
    assert starting_model().has_files


@pytest.mark.parametrize("has_record", [True, False])
def test_footage_that_a_model_trained_on_is_no_evidence_under_another_name(
    adopt, take_in, compared, signed_in, tmp_path, has_record
):
    take_in(footage.write_labelled(tmp_path / "first", ["20260714_Elm_ridge-n"], range(-9, -5)))
    version, folder = cut_version(user=None)[0], shutil.copytree(model_folder("default"), tmp_path / "tuned")
    (folder / TRAINING_FOOTAGE).unlink()
    if has_record:
        TrainingFootage.of_sequences(version.sequences()).write(folder)
    fields = {} if has_record else {"version": version, "parent": starting_model()}
    model = adopt(folder, fields, name="tuned", threshold=0.5, training_sites=("ridge",))
    assert compared(model, site="other").startswith("Not compared")
    page = " ".join(signed_in("admin").get(model.get_absolute_url()).text.split())
    assert "under another name: 20260714_Oak_other-n" in page
    assert has_record or "ridge, and those of" in page.lower()


def test_a_promoted_model_that_fails_leaves_no_camera_unwatched(needy, watch, call):
    call("post", "promotions", "admin", model=needy.pk, insist=True)
    watch(range(-4, 7))
    assert Alarm.objects.get().model == "default"
    assert "needs a distance map" in Notice.objects.get().text


def test_a_model_whose_files_are_gone_is_not_promoted(blind, call):
    shutil.rmtree(blind.folder)
    assert "missing from storage" in call("post", "promotions", "admin", 400, model=blind.pk, insist=True)["detail"]


def test_a_shadow_pages_nobody_and_shows_where_it_differs(twin, blind, watch, call, signed_in, monkeypatch):
    monkeypatch.setattr("plumewatch.apps.detection.shadow.GIVES_WAY_AFTER", timedelta(hours=1))
    Rule.objects.create(name="Duty", channel="webhook", events=["raised"])
    call("post", "promotions", "admin", model=blind.pk, insist=True)
    call("post", f"models/{twin.pk}/shadow", "admin", on=True)
    watch(range(-4, 7))
    assert (Alarm.objects.count(), Delivery.objects.count()) == (0, 0)
    tally = shadow.tally(StoredModel.objects.get(pk=twin.pk))
    assert (tally.frames, tally.both, len(tally.only_shadow)) == (11, 0, 1)
    assert "Only in shadow" in signed_in("admin").get(twin.get_absolute_url()).text


def test_an_overturned_verdict_flags_a_model_and_those_tuned_from_it(alarm, adopt, call):
    call("post", "verdicts", "curator", alarm=alarm.pk, decision="rejected")
    first = adopt(model_folder("default"), {"version": cut_version(user=None)[0]}, name="first", threshold=0.5)
    adopt(model_folder("default"), {"parent": first}, name="second", threshold=0.6)
    call("post", "reviews", "curator", alarms=[alarm.pk], answer="smoke")
    flags = {one["name"]: one["overturned"] for one in call("get", "models")["results"]}
    assert {name: count for name, count in flags.items() if count} == {"first": 1, "second": 1}


def test_the_schedule_starts_one_job_when_it_is_due_and_there_is_news(alarm, call):
    call("put", "models/schedule", "admin", every_days=7)
    Schedule.objects.update(last_at=timezone.now() - timedelta(8))
    keep_schedule()
    assert not Job.objects.exists()
    call("post", "verdicts", alarm=alarm.pk, decision="confirmed")
    keep_schedule()
    keep_schedule()
    assert (Job.objects.get().task, Job.objects.get().options["promotes"]) == ("tune", False)


def test_settings_that_cannot_work_are_refused_at_once(blind, call):
    refusal = call("post", "models/train", "admin", 400, network="mosaic-b0", data_model="all")
    assert refusal["detail"] == "mosaic-b0 does not take 'all'. It takes rgb."
    assert "cannot be trained further" in call("post", "models/tune", "admin", 400, model=blind.pk)["detail"]


def test_finding_nothing_is_no_evidence_even_against_a_model_that_finds_nothing(blind, adopt, compared, call):
    call("post", "promotions", "admin", model=blind.pk, insist=True)
    assert compared(adopt(blind.folder, threshold=0.9)) == "It finds none of the held-out fires."


def test_a_renamed_site_is_still_one_that_it_trained_on(adopt, take_in, compared, tmp_path):
    take_in(footage.write_labelled(tmp_path / "first", ["20260714_Elm_new-n"], range(-9, -5)))
    model = adopt(
        model_folder("default"), {"version": cut_version(user=None)[0]}, threshold=0.5, training_sites=("new",)
    )
    assert {"new", "lp"} <= set(model.manifest.training_sites)
    Site.objects.filter(name="new").update(name="renamed")
    assert compared(model, site="renamed").startswith("Not compared")


def test_the_schedule_promotes_for_all_and_leaves_a_camera_its_own_model(twin, blind, compared, call, camera):
    other = camera.site.cameras.create(name="other")
    call("post", "promotions", "admin", model=blind.pk, cameras=[other.pk], insist=True)
    compared(twin)
    assert promotion.promote_if_better(twin)
    assert (watching.general_model(), watching.live_models()) == (twin, {twin: [camera.pk], blind: [other.pk]})


def test_importing_again_gives_a_model_its_files_back(twin, adopt):
    shutil.rmtree(twin.folder)
    assert adopt(model_folder("default"), threshold=0.45) == twin
    assert twin.has_files


def test_a_worker_that_takes_over_a_patrol_builds_the_papers_channels_as_one_that_saw_it_all(
    adopt, watch, call, tmp_path
):
    network = constant_network(tmp_path / "x.onnx", yolo_rows((9, 9, 9, 9, 0)), (1, 5, 64, 64))
    model = adopt(network, data_model="rgb-temporal")
    call("post", "promotions", "admin", model=model.pk, insist=True)
    watch([stop + second / 60 for stop in (2, 4) for second in range(4)], preset="1")
    watch_row, detector = ViewLease.objects.get(), stored_detector(model.digest)
    [timeline] = timelines.load(watch_row.timelines)
    kept, rebuilt = (
        one.recall(detector, watch_row.view, timeline, lambda: None).memory.temporal
        for one in (timelines.memories, timelines.Memories())
    )
    np.testing.assert_array_equal([kept.short, kept.long], [rebuilt.short, rebuilt.long])
