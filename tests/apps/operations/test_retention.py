from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from plumewatch.apps.frames import usage
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.health.models import Notice
from plumewatch.apps.operations import retention


def age(hours):
    Frame.objects.update(received_at=F("received_at") - timedelta(hours=hours))


def files(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*.jpg")}


def test_frames_are_kept_for_72_hours_then_hourly_then_not_but_an_alarms_stay(alarm, watch, tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 4)
    watch(range(120, 300, 15), fire=False)
    held, start = set(alarm.sequence.frames), timezone.now().replace(minute=0) - timedelta(hours=4)
    for index, frame in enumerate(Frame.objects.exclude(pk__in=[one.pk for one in held]).order_by("id")):
        Frame.objects.filter(pk=frame.pk).update(received_at=start + timedelta(minutes=15 * index))
    counts = []
    for hours in (66, 10, 30 * 24):
        age(hours)
        retention.tidy()
        counts.append(Frame.objects.count() - len(held))
        assert files(tmp_path) == set(Frame.objects.values_list("file", flat=True))
    # The view's latest frame always stays.
    assert (counts, set(alarm.sequence.frames)) == ([12, 3 + 1, 1], held)
    assert usage.usage().frame_bytes == sum(file.stat().st_size for file in tmp_path.rglob("*.jpg"))


def test_a_short_disk_loses_its_oldest_frames_but_never_waiting_or_held_ones(
    alarm, watch, store, settings, monkeypatch, signed_in
):
    monkeypatch.setattr(retention, "BATCH", 1)
    store([100], fire=False, preset="waiting")
    Frame.objects.filter(status="pending").update(status="judged")
    watch(range(120, 126), fire=False)
    store([101], fire=False, preset="waiting")
    Frame.objects.filter(view__preset="waiting").update(status="pending")
    age(2)
    before = list(Frame.objects.filter(view__preset="").order_by("id"))
    monkeypatch.setattr(retention, "free_bytes", lambda: 100 - Frame.objects.count())
    settings.RESERVE_BYTES = retention.free_bytes() + 2
    retention.tidy()
    assert list(Frame.objects.filter(view__preset="").order_by("id")) == before[:11] + before[13:]

    settings.RESERVE_BYTES = 10**18
    retention.tidy()
    assert (Frame.objects.count(), Frame.objects.filter(status="pending").count()) == (11 + 1 + 2, 2)
    assert Notice.objects.get().topic == "storage"
    page = signed_in("admin").get("/setup/storage/").text
    assert ("Storage is nearly full" in page, "Days left" in page) == (True, True)
