import shutil
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Site
from plumewatch.apps.datasets.versions import cut_version
from plumewatch.apps.detection import timelines
from plumewatch.apps.detection.models import ViewLease
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.health.models import Notice
from plumewatch.apps.jobs.models import Job
from plumewatch.apps.notifications.models import Delivery, Rule
from plumewatch.apps.registry import promotion, shadow
from plumewatch.apps.registry.detectors import stored_detector
from plumewatch.apps.registry.models import Provenance, Schedule, StoredModel
from plumewatch.apps.registry.services import keep_schedule
from plumewatch.apps.registry.storage import archive_of, register, starting_model
from plumewatch.vision.inference.manifest import model_folder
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
    assert list(promotion.live_models()) == [twin]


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


def test_a_promoted_model_that_fails_leaves_no_camera_unwatched(adopt, watch, call, tmp_path):
    needy = adopt(
        constant_network(tmp_path / "x.onnx", yolo_rows((9, 9, 9, 9, 0)), (1, 4, 64, 64)), data_model="rgb-distance"
    )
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
    assert flags == {"first": 1, "second": 1, "default": 0}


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
    assert (promotion.general_model(), promotion.live_models()) == (twin, {twin: [camera], blind: [other]})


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
