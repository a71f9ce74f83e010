import importlib
import json
import shutil
from datetime import timedelta

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from django.utils import timezone

from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.apps.datasets.models import Version
from plumewatch.apps.datasets.services import find_version, start_export, start_import
from plumewatch.apps.datasets.versions import cut_version
from plumewatch.apps.frames.models import Frame, Sequence
from plumewatch.apps.jobs.models import Job, JobQueue
from plumewatch.apps.jobs.runs import Run
from plumewatch.apps.jobs.services import cancel, claim
from plumewatch.apps.operations.retention import tidy
from plumewatch.core import storage
from plumewatch.vision.datasets.reader import read_dataset
from plumewatch.workers.job_process import perform
from tests.support import footage
from tests.support.fleet import import_cameras
from tests.vision.datasets.test_formats import labels_of


@pytest.fixture
def source(tmp_path):
    return footage.write_labelled(tmp_path / "source", ["20260714_Oak_aa-n"], range(-2, 4))


def exported(version, target, kind):
    job = perform(Run(start_export(version, {"format": kind, "data_model": "rgb", "path": str(target)}, None)))
    assert job.status == "done", job.outcome
    return target


def test_all_of_figlib_imports_and_each_format_gives_the_same_labels_on_the_same_frames(
    shared_data, take_in, call, tmp_path
):
    import_cameras((shared_data / "figlib/cameras.csv").read_text())
    assert take_in(shared_data / "figlib").result["frames"] == 2289
    refused = call("post", "datasets", "curator", 400, val=["High Point"])["detail"]
    assert "leaks the fire 20180725_Cranston" in refused
    version = Version.objects.get(pk=call("post", "datasets", "curator", val=["rm", "bm", "Boucher Hill"])["id"])
    summary = version.summary
    boxes = sum(len(json.loads(file.read_text())["annotations"]) for file in shared_data.glob("figlib/*/*.json"))
    assert (summary.sequences, summary.fires, summary.by_origin) == (29, 24, {"import": boxes})
    published = {one.name: one for one in read_dataset(shared_data / "figlib", tmp_path)}
    for one in version.recorded():
        assert [(frame.truth, frame.boxes) for frame in one.frames] == [
            (frame.truth, frame.boxes) for frame in published[one.name].frames
        ]
        assert one.split is published[one.name].split
    for kind in ("coco", "cvat", "yolo"):
        again = {one.name: one for one in read_dataset(exported(version, tmp_path / kind, kind), tmp_path)}
        assert all(labels_of([again[one.name]]) == labels_of([one]) for one in version.recorded())
        shutil.rmtree(tmp_path / kind)


def test_an_import_is_safe_to_repeat_and_corrections_come_back_only_when_asked_for(source, take_in, tmp_path):
    take_in(source)
    version, _ = cut_version(user=None)
    assert take_in(source).result["unchanged"] == 6
    out = exported(version, tmp_path / "out", "yolo")
    assert take_in(out).result["unchanged"] == 5
    assert cut_version(user=None) == (version, False)

    max(out.glob("labels/*/*/*.txt")).write_text("0 0.5 0.5 0.2 0.2")
    assert "with other labels" in take_in(out).outcome
    assert take_in(out, replace=True).result["relabelled"] == 1
    [sequence] = cut_version(user=None)[0].recorded()
    assert [frame.truth for frame in sequence.frames] == ["clear", "clear", "unboxed", "smoke", "smoke", "smoke"]
    assert (sequence.frames[-1].boxes, Frame.objects.count()) == (((0.4, 0.4, 0.6, 0.6),), 6)


@pytest.mark.parametrize("mishap", ["damaged", "cancelled"])
def test_nothing_is_half_imported(source, tmp_path, user, mishap):
    run = Run(
        start_import({"path": str(source)}, None),
        lambda step, done, total: step == "Storing" and cancel(run.job, user("admin")),
    )
    if mishap == "damaged":
        max(source.glob("*/*.jpg")).write_bytes(b"no picture")
    job = perform(run)
    assert job.status == {"damaged": "failed", "cancelled": "cancelled"}[mishap]
    assert mishap == "cancelled" or "_+00180.jpg: The file cannot be read" in job.outcome
    assert [model.objects.count() for model in (Frame, Sequence, View, Site)] == [0, 0, 0, 0]
    assert list(tmp_path.glob("frames/[0-9]*")) == []


def test_imported_footage_is_no_camera_outlasts_retention_and_is_held_by_its_versions(source, take_in, call, signed_in):
    [first] = take_in(source).result["sequences"]
    assert (Camera.objects.filter(site__name="aa").count(), call("get", "views")["results"]) == (0, [])
    assert "Imported" not in signed_in("operator").get("/").text
    call("delete", f"sequences/{first}", "curator")
    assert not Frame.objects.exists()

    [second] = take_in(source).result["sequences"]
    cut_version(user=None)
    Frame.objects.update(received_at=F("received_at") - timedelta(400))
    tidy()
    assert "holds it" in call("delete", f"sequences/{second}", "curator", 400)["detail"]
    assert Frame.objects.count() == 6


def test_import_and_export_by_api(source, api, call, run_jobs, tmp_path):
    with open(shutil.make_archive(tmp_path / "upload", "gztar", source), "rb") as archive:  # noqa: PTH123
        job = api("curator").post("/api/v1/datasets/import/", {"files": archive, "site": "Hill"}).json()
    assert job["status"] == "waiting"
    run_jobs()
    assert call("get", f"jobs/{job['id']}")["outcome"] == (
        "Sequences added: 1. Frames added: 6. Frames with smoke: 4 (1 of them not outlined), clear: 2, unknown: 0."
    )
    version = call("post", "datasets", "curator", 201)
    assert version["figures"]["splits"] == {"Hill": "train"}
    assert "is in train and in val" in call("post", "datasets", "curator", 400, train=["Hill"], val=["hill"])["detail"]
    call("post", f"datasets/{version['id']}/export", "curator", 400, format="coco", data_model="all")
    call("post", f"datasets/{version['id']}/export", "curator", 202, format="cvat")
    assert len(read_dataset(storage.store().path(run_jobs().download), tmp_path / "scratch")[0].frames) == 5


def test_a_job_has_one_holder_and_a_dead_ones_goes_to_the_next_until_it_has_crashed_thrice(source):
    job = start_import({"path": str(source)}, None)
    assert claim(JobQueue.DATA) is None
    for expected in ("running", "running", "failed"):
        Job.objects.update(leased_until=timezone.now() - timedelta(1))
        claim(JobQueue.DATA)
        assert Job.objects.get().status == expected
        perform(Run(overtaken := job))
        assert (overtaken.status, Sequence.objects.count()) == (expected, 0)
        job.holder = None


def test_crops_and_corrections_that_come_back_still_follow_their_verdict(alarm, call, take_in, tmp_path):
    call("post", "reviews", "curator", alarms=[alarm.pk], answer="dust")
    assert take_in(exported(cut_version(user=None)[0], tmp_path / "crops", "coco")).result["frames"] == 0

    call("post", "reviews", "curator", alarms=[alarm.pk], answer="smoke")
    out = exported(cut_version(user=None)[0], tmp_path / "out", "yolo")
    sorted(out.glob("labels/*/*/*.txt"))[-2].write_text("")
    assert take_in(out, replace=True).result["relabelled"] == 1
    assert take_in(out).result["relabelled"] == 0
    assert [frame["truth"] for frame in call("get", f"labels/{alarm.sequence_id}")["frames"][-3:]] == [
        "smoke",
        "clear",
        "smoke",
    ]
    call("post", "reviews", "curator", alarms=[alarm.pk], answer="dust")
    assert not any(frame["marks"] for frame in call("get", f"labels/{alarm.sequence_id}")["frames"])


def test_a_site_keeps_its_imported_split_under_a_new_name_and_latest_is_the_last_cut(take_in, tmp_path):
    footage.write_labelled(tmp_path / "in/train", ["20260714_A_aa-n"], range(2))
    footage.write_labelled(tmp_path / "in/test", ["20260714_B_bb-n"], range(2, 4))
    take_in(tmp_path / "in")
    first, _ = cut_version(user=None)
    Site.objects.filter(name="bb").update(name="Hill")
    assert cut_version(user=None)[0].summary.splits == {"aa": "train", "Hill": "test"}
    Site.objects.filter(name="Hill").update(name="bb")
    assert cut_version(user=None)[0] == find_version("latest") == first


def test_a_site_that_the_chooser_leaves_alone_stays_in_the_split_that_it_shows(take_in, tmp_path, call, signed_in):
    for start, (split, site) in enumerate([("train", "aa"), ("val", "bb"), ("train", "cc")]):
        footage.write_labelled(tmp_path / "in" / split / site, [f"20260714_{site}_{site}-n"], [start])
    take_in(tmp_path / "in")
    assert 'data-site="bb" data-split="val"' in signed_in("curator").get("/datasets/").text
    splits = call("post", "datasets", "curator", test=["cc"])["figures"]["splits"]
    assert splits == {"aa": "train", "bb": "val", "cc": "test"}


@pytest.mark.parametrize("case", ["label-studio", "boxes-in-a-csv"])
def test_labels_from_the_field_are_imported_and_counted(shared_data, take_in, case):
    result = take_in(shared_data / "cases" / case).result
    assert [result[count] for count in ("smoke", "not_outlined", "clear", "unknown")] == [4, 0, 0, 0]


def test_a_pattern_gives_an_import_its_capture_times_and_a_bad_one_is_refused_at_once(api, run_jobs):
    def upload(pattern):
        files = [SimpleUploadedFile(f"{minute:02}m12h-14x07x26.jpg", footage.jpeg(minute)) for minute in (0, 5)]
        return api("curator").post("/api/v1/datasets/import/", {"files": files, "pattern": pattern})

    assert "is not known" in upload("%Q").json()["pattern"][0]
    upload("%Mm%Hh-%dx%mx%y")
    assert run_jobs().status == "done"
    assert sorted(Frame.objects.values_list("captured_at", flat=True)) == [footage.at(0), footage.at(5)]


def test_figlib_is_charted_by_the_hour_in_california(source, take_in):
    take_in(source)
    assert [hour for hour, tally in enumerate(cut_version(user=None)[0].summary.by_hour) if tally.total] == [4, 5]


def test_an_import_names_a_file_whose_labels_it_cannot_read(source, take_in):
    (source / "regions.json").write_text("{}")
    assert take_in(source).notices == ["These files may hold labels, but not in a form that can be read: regions.json."]


def test_an_upgrade_moves_figlibs_sites_from_utc_to_california(source, take_in, tmp_path):
    take_in(source)
    take_in(footage.write_folder(tmp_path / "hill", range(8, 10)))
    Site.objects.update(timezone="UTC")
    importlib.import_module("plumewatch.apps.datasets.migrations.0002_figlib_zone").move_to_california(apps, None)
    assert dict(Site.objects.values_list("name", "timezone")) == {"aa": "America/Los_Angeles", "hill": "UTC"}
