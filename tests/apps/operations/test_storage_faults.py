import asyncio
import errno
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.detection.services import process_views
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.membership.member import Member
from plumewatch.apps.membership.models import Kind
from plumewatch.core import storage
from plumewatch.platform.uploads import UploadHandler
from tests.support import footage

FIRE = range(-4, 7)


def assert_not_storing(now, cause):
    assert "cannot be stored" in now.red
    assert (cause in now.red, cause in now.doctor, now.has_heartbeat, now.is_ready) == (True, True, False, False)


def unmount(root):
    (root / "frames").rename(root / "disk")
    (root / "frames").mkdir()


def mount(root):
    """Fails if anything was put under the bare mount point."""
    (root / "frames").rmdir()
    (root / "disk").rename(root / "frames")


def as_the_first_release_left_it(root):
    (root / storage.FRAMES_MARK).unlink()
    (root / storage.MARK).write_bytes(b"Plumewatch keeps its files here.\n")


@pytest.mark.parametrize("is_upgraded_meanwhile", [False, True])
def test_frames_wait_while_their_disk_is_unmounted(signals, store, watch, upload, tmp_path, is_upgraded_meanwhile):
    store(FIRE)
    if is_upgraded_meanwhile:
        as_the_first_release_left_it(tmp_path)
    unmount(tmp_path)
    for _ in range(5):
        process_views({Frame.objects.first().view_id: 0})
    assert_not_storing(signals(), "may not be mounted")
    assert upload(footage.jpeg(7)).status_code == 503
    mount(tmp_path)
    assert signals().are_green
    watch()
    assert (set(Frame.objects.values_list("status", "attempts")), Alarm.objects.count()) == ({("judged", 0)}, 1)


def test_no_frame_goes_under_the_mount_point_between_two_checks(signals, store, upload, tmp_path):
    store([0])
    unmount(tmp_path)
    assert upload().status_code == 503
    mount(tmp_path)
    assert signals().are_green


def test_an_old_copy_under_the_mount_point_is_not_taken_for_the_disk(signals, store, tmp_path, monkeypatch):
    store([0])
    shutil.copytree(tmp_path / "frames", tmp_path / "copy")
    with monkeypatch.context() as mounted:
        mounted.setattr(storage.Folder, "_frames_have_a_disk", lambda folder: True)
        assert signals().are_green
        store([1, 2, 3])
    (tmp_path / "frames").rename(tmp_path / "disk")
    (tmp_path / "copy").rename(tmp_path / "frames")
    assert_not_storing(signals(), "may not be mounted")
    shutil.copytree(tmp_path / "disk", tmp_path / "frames", dirs_exist_ok=True)
    assert signals().are_green, "The frames were moved back to the data folder's disk."


def test_the_first_releases_folder_is_marked_by_itself_though_a_picture_is_lost(signals, store, tmp_path):
    store([0, 1, 2])
    as_the_first_release_left_it(tmp_path)
    storage.store().delete([Frame.objects.latest("id").file])
    assert signals().are_green
    assert (tmp_path / storage.FRAMES_MARK).exists()


@pytest.mark.parametrize(("code", "status"), [(errno.EROFS, 503), (errno.ENOSPC, 507), (errno.EACCES, 503)])
def test_one_frame_that_cannot_be_written_is_a_fault_though_small_files_can(signals, upload, monkeypatch, code, status):
    write = Path.write_bytes

    def write_small(file, content):
        if len(content) > 1000:
            raise OSError(code, os.strerror(code))
        return write(file, content)

    assert upload(footage.jpeg(0)).status_code == 201
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_small)
        refusal = upload()
        assert (refusal.status_code, refusal["Content-Type"]) == (status, "application/json")
        assert_not_storing(signals(), os.strerror(code)[1:])
    assert signals().are_green
    assert len(storage.store().names("frames/1")) == 1


def test_a_large_upload_with_no_room_in_the_temporary_folder_is_a_fault(signals, store, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    async def receive():
        return {"type": "http.request", "body": bytes(3_000_000)}

    async def send(message):
        sent.append(message)

    store([0])
    sent = []
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "TemporaryFile", full)
        asyncio.run(UploadHandler()({}, receive, send))
        assert sent[0]["status"] == 507
        assert_not_storing(signals(), "temporary folder")
    assert signals().are_green


@pytest.mark.parametrize("disk", ["frames", "database"])
def test_either_disk_with_200_kb_free_is_full_before_any_upload_fails(signals, store, settings, monkeypatch, disk):
    store([0])
    full, usage = settings.MEDIA_ROOT / "frames" if disk == "frames" else settings.DATA_FOLDER, shutil.disk_usage
    monkeypatch.setattr(
        shutil, "disk_usage", lambda path: usage(path)._replace(free=200_000) if path == full else usage(path)
    )
    assert_not_storing(signals(), "200 kB free")


@pytest.mark.parametrize(("kind", "is_red"), [(Kind.SOURCES, True), (Kind.WORKER, False)])
def test_the_console_tells_of_another_process_that_cannot_store_its_pictures(signals, store, kind, is_red):
    store([0])
    (other := Member()).join(kind, ["snapshot"])
    other.write_fault = "Its disk is full."
    other.heartbeat()
    assert ("Its disk is full." in signals().red) == is_red
