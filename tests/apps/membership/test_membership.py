from collections import Counter
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import CollectorRegistry

from plumewatch.apps.cameras.models import View
from plumewatch.apps.detection.models import ViewLease
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.jobs.models import Job, JobQueue
from plumewatch.apps.jobs.services import claim
from plumewatch.apps.membership.member import STORAGE, Member
from plumewatch.apps.membership.models import PAGES, Kind, Process
from plumewatch.apps.membership.routing import worker_for
from plumewatch.apps.notifications.models import Delivery
from plumewatch.apps.operations.diagnostics import diagnose
from plumewatch.apps.operations.heartbeat import outgoing_heartbeat
from plumewatch.apps.sources.models import Connection
from plumewatch.core.lease import IS_LEASED, Lease
from plumewatch.core.queue import CHORES, DETECTION
from plumewatch.core.storage import store
from plumewatch.workers.takeover import Takeover
from plumewatch.workers.tasks import send_messages
from tests.apps.notifications.outbox import rule  # noqa: F401

VIEWS = range(1850)


@pytest.fixture(autouse=True)
def _no_other_tests_counts(monkeypatch):
    monkeypatch.setattr("plumewatch.core.metrics.OWN", CollectorRegistry())


def joined(kind, *duties):
    (member := Member()).join(kind, list(duties))
    member.check(STORAGE, store().fault)
    member.heartbeat()
    return member


def faults():
    return [f"{finding.what} {finding.fix}" for finding in diagnose() if finding.severity]


@given(st.lists(st.integers(1, 16), min_size=2, max_size=6))
def test_views_are_shared_by_threads_and_a_leaver_moves_only_its_own(threads):
    ring = tuple((f"worker-{index}", count) for index, count in enumerate(threads))
    shares = Counter(worker_for(view, ring) for view in VIEWS)
    for name, count in ring:
        assert shares[name] / len(VIEWS) == pytest.approx(count / sum(threads), abs=0.05)
    assert all(worker_for(view, ring) in {worker_for(view, ring[1:]), "worker-0"} for view in VIEWS)


def test_a_scheduler_leads_the_chores_and_a_worker_stands_in():
    worker, scheduler = joined(Kind.WORKER, CHORES, DETECTION), joined(Kind.SCHEDULER, CHORES)
    worker.heartbeat()
    assert (worker.leads(CHORES), scheduler.leads(CHORES)) == (False, True)
    Process.objects.filter(kind=Kind.SCHEDULER).update(seen_at=F("seen_at") - timedelta(seconds=11))
    worker.heartbeat()
    assert worker.leads(CHORES)


def test_workers_on_one_machine_share_its_memory_unless_each_is_given_its_own(settings):
    settings.MEMORY_BYTES = 12
    first, second, far = (joined(Kind.WORKER, DETECTION) for _ in range(3))
    Process.objects.filter(pk=second.name).update(threads=3)
    Process.objects.filter(pk=far.name).update(machine="another")

    def shares():
        first.heartbeat()
        second.heartbeat()
        return [first.memory_bytes, second.memory_bytes]

    assert shares() == [12, 9]
    first._share_kept_until = 0
    assert shares() == [3, 9]
    settings.IS_MEMORY_SHARED = False
    assert shares() == [12, 12]


def test_training_waits_for_the_worker_with_a_gpu_while_that_is_fit(settings, monkeypatch):
    settings.RUNTIME = "onnxruntime"
    plain = joined(Kind.WORKER, *JobQueue)
    settings.RUNTIME = "cuda"
    strong = joined(Kind.WORKER, *JobQueue)

    def claims(member, queue):
        Job.objects.all().delete()
        Job.objects.create(queue=queue)
        member.read_peers()
        monkeypatch.setattr("plumewatch.apps.jobs.services.member", member)
        return bool(claim(queue))

    assert [claims(plain, "training"), claims(plain, "data"), claims(strong, "training")] == [False, True, True]
    Process.objects.filter(pk=strong.name).update(fault="Its detector does not answer.")
    assert claims(plain, "training")


def test_a_worker_that_cannot_see_the_frames_gets_no_views_and_is_named(settings, tmp_path):
    good = joined(Kind.WORKER, DETECTION, PAGES)
    settings.MEDIA_ROOT, settings.SECRET_KEY, own_key = tmp_path / "its-own", "another", settings.SECRET_KEY
    astray = joined(Kind.WORKER, DETECTION)
    settings.MEDIA_ROOT, settings.SECRET_KEY = tmp_path, own_key
    assert astray.ring == ((good.name, 1),)
    storage, key = faults()
    assert (astray.name in storage, "same data folder" in storage, "PLUMEWATCH_SECRET_KEY" in key) == (True,) * 3


@pytest.mark.parametrize("change", [{"seen_at": F("seen_at") - timedelta(seconds=9)}, {"fault": "No storage."}])
def test_only_a_silent_or_unfit_workers_leases_are_ended_and_not_just_after_a_stall(
    settings, camera, monkeypatch, change
):
    for tag in ("0000000a", "0000000b", "0000000c"):
        settings.PROCESS_TAG, view = tag, camera.views.create(preset=tag)
        survivor = joined(Kind.WORKER, DETECTION)
        assert Lease(ViewLease.objects.filter(pk=ViewLease.objects.create(view=view).pk), timedelta(hours=1)).take()
    monkeypatch.setattr("plumewatch.workers.takeover.member", survivor)
    Process.objects.filter(tag="0000000a").update(**change)
    survivor._beat_at -= 9

    def leased_after_a_heartbeat():
        survivor.heartbeat()
        Takeover().take_over()
        return sorted(one.view.preset[-1] for one in ViewLease.objects.filter(IS_LEASED))

    assert [leased_after_a_heartbeat(), leased_after_a_heartbeat()] == [["a", "b", "c"], ["b", "c"]]


def test_a_worker_without_storage_leaves_its_messages_to_another(settings, monkeypatch, rule, receiver, west):  # noqa: F811
    rule_id, _ = rule(["raised"])["id"], west.sees()
    bad = joined(Kind.WORKER, CHORES)
    assert Lease(Delivery.objects.all(), timedelta(hours=1)).take()
    bad.check(STORAGE, lambda: "No storage.")
    bad.heartbeat()
    assert not bad.stands_down_from(CHORES)
    settings.PROCESS_TAG = "0000000a"
    monkeypatch.setattr("plumewatch.workers.takeover.member", good := joined(Kind.WORKER, CHORES))
    Takeover().take_over()
    bad.heartbeat()
    for worker, sent in [(bad, 0), (good, 1)]:
        monkeypatch.setattr("plumewatch.workers.tasks.member", worker)
        send_messages(rule_id)
        assert len(receiver.posts) == sent


def test_the_doctor_names_each_missing_process(camera, store):
    store([0])
    assert faults() == ["Plumewatch is not running. Run `plumewatch up` or `docker compose up`."]
    joined(Kind.WEB, PAGES)
    Connection.objects.create(camera=camera, source="snapshot")
    assert [fault.rpartition("Start ")[2] for fault in faults()] == [
        "`plumewatch worker`.",
        "`plumewatch sources snapshot`.",
    ]
    joined(Kind.EMBEDDED, DETECTION, "snapshot")
    assert faults() == []


def test_the_heartbeat_goes_out_only_while_fires_would_be_seen(settings, receiver, store):
    settings.HEARTBEAT_URL = receiver.address
    joined(Kind.WEB, PAGES)
    outgoing_heartbeat()
    assert receiver.gets == []
    joined(Kind.WORKER, DETECTION)
    store([0])
    outgoing_heartbeat()
    Frame.objects.update(received_at=timezone.now() - timedelta(minutes=6))
    outgoing_heartbeat()
    assert receiver.gets == ["/hook/s3cret"]
    Frame.objects.update(status="judged")
    View.objects.update(heard_at=timezone.now() - timedelta(minutes=11))
    outgoing_heartbeat()
    assert len(receiver.gets) == 1


def test_a_worker_whose_detector_hangs_or_fails_hands_over_its_views():
    good, bad = joined(Kind.WORKER, DETECTION), joined(Kind.WORKER, DETECTION)
    bad.check("detector", lambda: bad.heartbeat() or "", hung_after_s=-1)
    assert bad.ring == ((good.name, 1),)
    bad.heartbeat()
    assert len(bad.ring) == 2
