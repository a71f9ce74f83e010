"""Transactions that meet on PostgreSQL. Run it with `DATABASE_URL`; it prints what came of each race."""

import json
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection, transaction
from django.utils import timezone

from plumewatch.platform.startup import start_django

start_django()

from plumewatch.apps.accounts.models import User  # noqa: E402
from plumewatch.apps.alarms.models import Alarm  # noqa: E402
from plumewatch.apps.alarms.services import acknowledge  # noqa: E402
from plumewatch.apps.frames.intake import store_frame  # noqa: E402
from plumewatch.apps.frames.models import Frame, FrameStatus  # noqa: E402
from plumewatch.apps.frames.services import keep_around  # noqa: E402
from plumewatch.apps.operations.retention import tidy  # noqa: E402
from plumewatch.core.storage import store  # noqa: E402
from plumewatch.vision.geometry.earth import Place  # noqa: E402
from tests.support import footage  # noqa: E402
from tests.support.processes import eventually  # noqa: E402
from tests.support.scenes.masts import EAST, FIRE, WEST, Mast  # noqa: E402

threads = ThreadPoolExecutor(8)


def alarms_locks(*, granted):
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(DISTINCT pid) FROM pg_locks JOIN pg_database ON pg_database.oid = database"
            " WHERE locktype = 'advisory' AND datname = current_database() AND granted = %s",
            [granted],
        )
        return cursor.fetchone()[0]


def sees_ahead(mast):
    return mast.sees(mast.camera.site.place.moved(mast.camera.azimuth, 5000))


def a_worker_freezes():
    """One of its threads has the lock, and three more wait for it."""
    near = [Mast(f"Near {n}", Place(10 + n / 100, 10)) for n in range(5)]
    far, fork = Mast("Far", Place(20, 10)), multiprocessing.get_context("fork")
    has_lock = fork.Event()

    def hold(mast):
        with transaction.atomic():
            sees_ahead(mast)
            has_lock.set()
            time.sleep(600)

    def work():
        for mast in near[1:]:
            threading.Thread(target=hold, args=[mast]).start()
            has_lock.wait()
        time.sleep(600)

    connection.close()
    (worker := fork.Process(target=work, daemon=True)).start()
    try:
        eventually(lambda: alarms_locks(granted=False) == 3)
        os.kill(worker.pid, signal.SIGSTOP)
        frozen_at = time.monotonic()
        sees_ahead(far)
        tidy()
        others_went_on = alarms_locks(granted=True) > 0
        sees_ahead(near[0])
        return {"others_went_on": others_went_on, "near_alarm_s": time.monotonic() - frozen_at}
    finally:
        worker.kill()


def two_masts_alarm_at_once():
    """They stand in different squares."""
    west, east = Mast("West", WEST), Mast("East", EAST)
    with transaction.atomic():
        first, second = west.sees(), threads.submit(east.sees)
        eventually(lambda: second.done() or alarms_locks(granted=False))
    incident = second.result().incident
    return {"are_one_fire": incident == first.incident and incident.place.towards(FIRE)[1] < 100}


def a_chain_of_masts_and_an_operator():
    """Each one's squares overlap its neighbours'. A deadlock would fail one of them."""
    user = User.objects.create(username="operator")
    masts = [Mast(f"Chain {n}", Place(-30 + n % 4, 177.5 + n / 2 - 360 * (n > 4))) for n in range(16)]
    list(threads.map(lambda mast: acknowledge(alarm_id=sees_ahead(mast).pk, user=user), masts))
    return {"acknowledged": Alarm.objects.filter(acknowledged_by=user).count()}


def retention_meets_a_new_sequence():
    claimed, _ = masts = [Mast(name, Place(50, 50)) for name in ("Claimed", "Unclaimed")]
    for mast in masts:
        for minute in (0, 1, 2, 100):
            store_frame(camera=mast.camera, content=footage.jpeg(), captured_at=footage.at(minute))
    old = Frame.objects.filter(view__in=[mast.view for mast in masts])
    old.update(status=FrameStatus.PROCESSED, received_at=timezone.now() - timedelta(days=400))
    with transaction.atomic():
        keep_around(view=claimed.view, first=footage.at(0), last=footage.at(2))
        threads.submit(tidy).result(60)
    tidy()
    return {"frames_left": [len(store().present(one.file for one in mast.view.frames.all())) for mast in masts]}


if __name__ == "__main__":
    assert not store().fault(may_mark=True)
    races = a_worker_freezes, two_masts_alarm_at_once, a_chain_of_masts_and_an_operator, retention_meets_a_new_sequence
    print(json.dumps({name: outcome for race in races for name, outcome in race().items()}))
