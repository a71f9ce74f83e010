from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.db.models import F
from django.urls import reverse

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.audit.models import Entry
from plumewatch.apps.curation.models import Labelling
from plumewatch.apps.datasets import versions
from plumewatch.apps.datasets.versions import cut_version
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.frames.models import Frame, FrameStatus, Sequence
from plumewatch.apps.frames.usage import usage
from plumewatch.apps.operations import rejected_frames, retention
from plumewatch.apps.operations.diagnostics import Severity, diagnose
from tests.support import footage

STORED = 81
"""Two a minute, from 30 minutes before the alarm to 10 after."""


@pytest.fixture
def alarm(west):
    west.start = west.start.replace(minute=40, second=0, microsecond=0) - timedelta(hours=2)
    for step in range(-60, 21):
        if step:
            time = west.start + timedelta(seconds=30 * step)
            store_frame(camera=west.camera, content=footage.jpeg(), captured_at=time)
        else:
            raised = west.sees()
    # The view's latest frame always stays, so this one lies outside the sequence.
    store_frame(camera=west.camera, content=footage.jpeg(), captured_at=west.start + timedelta(hours=1))
    Frame.objects.update(status=FrameStatus.PROCESSED)
    return raised


@pytest.fixture
def answer(alarm, call):
    return lambda role="operator", decision="rejected", **more: call(
        "post", "verdicts", role, alarm=alarm.pk, decision=decision, **more
    )


@pytest.fixture
def left_after(alarm):
    def left(days):
        Frame.objects.update(received_at=F("received_at") - timedelta(days))
        Alarm.objects.update(heard_at=F("heard_at") - timedelta(days))
        retention.tidy()
        return alarm.sequence.frames.count()

    return left


def test_a_rejected_alarms_frames_are_thinned_and_later_deleted_and_its_pages_still_open(
    alarm, answer, left_after, signed_in, tmp_path
):
    answer()
    assert [left_after(2), left_after(2), left_after(25), left_after(2)] == [STORED, 26, 26, 1]
    assert alarm.sequence.frames.get() == alarm.frame
    files = list(tmp_path.rglob("*.jpg"))
    assert (len(files), sum(file.stat().st_size for file in files)) == (2, usage().frame_bytes)
    sequence = f"/sequences/{alarm.sequence_id}/"
    paths = [alarm.get_absolute_url(), "/alarms/", "/review/", "/sequences/", sequence, f"{sequence}labels/"]
    paths += [f"/api/v1/labels/{alarm.sequence_id}/", f"/api/v1/frames/{alarm.frame_id}/image/"]
    assert {path: signed_in("admin").get(path).status_code for path in paths} == dict.fromkeys(paths, 200)


def test_a_reviewed_rejection_keeps_what_training_needs(answer, left_after, user):
    answer("curator")
    assert left_after(400) == 26
    [sequence] = cut_version(user=user("curator"))[0].sequences()
    assert [bool(frame.negatives) for frame in sequence.frames] == [False] * 20 + [True]


def test_whatever_else_needs_the_frames_keeps_them_all(alarm, answer, left_after, call, user):
    assert left_after(400) == STORED
    for verdict in ({"decision": "confirmed"}, {"reason": "known_burn"}):
        answer(**verdict)
        assert left_after(400) == STORED
        call("post", f"alarms/{alarm.pk}/undo")
    answer("curator")
    labelling = Labelling.objects.create(sequence=alarm.sequence)
    assert left_after(400) == STORED
    labelling.delete()
    cut_version(user=user("curator"))
    assert left_after(400) == STORED


def test_frames_that_another_sequence_shares_stay(alarm, answer, left_after):
    answer()
    kept = alarm.view.sequences.create(starts_at=alarm.opened_at, ends_at=alarm.opened_at + timedelta(minutes=2))
    assert left_after(400) == kept.frames.count() == 5


def test_a_sequence_that_was_kept_by_hand_stays_whole_though_a_false_alarm_joined_it(alarm, answer, left_after):
    answer()
    Sequence.objects.update(starts_at=F("starts_at") - timedelta(minutes=5))
    assert left_after(400) == STORED


def test_the_sweep_goes_round_all_sequences(alarm, answer, left_after, monkeypatch):
    monkeypatch.setattr(rejected_frames, "SWEPT_AT_ONCE", 1)
    assert left_after(400) == STORED
    answer()
    assert [left_after(0), left_after(0)] == [STORED, 1]


def test_an_upgraded_installation_deletes_none_until_an_admin_agrees(answer, left_after, call, signed_in):
    answer()
    step = import_module("plumewatch.apps.operations.migrations.0002_keep_rejected_frames")
    step.keep_until_agreed(apps, connection.schema_editor())
    assert left_after(400) == STORED
    assert "in 1 sequence." in signed_in("admin").get("/setup/storage/").text
    assert [one.severity for one in diagnose() if "until an admin agrees" in one.what] == [Severity.ADVICE]
    assert "until an admin agrees" in signed_in("admin").get(reverse("system")).text
    call("post", "retention", "admin", 400)
    assert call("post", "retention", "admin", deletes_rejected=True)["deletes_rejected"]
    assert not [one for one in diagnose() if "until an admin agrees" in one.what]
    assert left_after(0) == 1
    assert "kept for ever → thinned, then deleted" in Entry.objects.latest("id").detail


def test_a_version_that_is_cut_while_its_frames_are_thinned_names_only_those_that_are_left(
    answer, left_after, monkeypatch, tmp_path
):
    answer("curator")
    summarise, left = versions.summarise, []
    monkeypatch.setattr(versions, "summarise", lambda content: left.append(left_after(4)) or summarise(content))
    version, _ = cut_version(user=None)
    files = [frame.file for sequence in version.recorded() for frame in sequence.frames]
    assert (left[0] < STORED, bool(files), [name for name in files if not (tmp_path / name).exists()]) == (
        True,
        True,
        [],
    )


def test_frames_that_a_verdict_claims_after_they_were_chosen_stay(answer, left_after, monkeypatch):
    answer()
    deleting = rejected_frames.deleting

    def confirmed_first(batch):
        answer(decision="confirmed", overturn=True)
        return deleting(batch)

    monkeypatch.setattr(rejected_frames, "deleting", confirmed_first)
    assert left_after(40) == STORED
