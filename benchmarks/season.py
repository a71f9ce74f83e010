"""Fills the installation in the environment with a made-up season: python -m benchmarks.season VIEWS FRAMES."""

import math
import random
import sys
from datetime import timedelta

from django.db import connection, transaction
from django.utils import timezone

from plumewatch.platform.startup import start_django
from tests.support import footage

PRESETS, ALARMS_PER_VIEW, DAYS, STILL_OPEN = 8, 100, 100, 20
FRAME_EVERY = timedelta(seconds=45)


def fill(view_count: int, frame_count: int) -> None:
    from plumewatch.apps.accounts.models import User
    from plumewatch.apps.alarms.incidents.models import Incident
    from plumewatch.apps.alarms.models import Alarm, Reason, Verdict
    from plumewatch.apps.audit.models import Entry
    from plumewatch.apps.cameras.models import Camera, Site, View
    from plumewatch.apps.frames.intake import store_frame
    from plumewatch.apps.frames.models import Frame, Sequence
    from plumewatch.core.storage import store

    rng, now, user = random.Random(0), timezone.now(), User.objects.create(username="season")
    sample, _ = store_frame(camera=Camera.objects.get(), content=footage.jpeg())
    # As a server would have. Unmarked, a folder with one file is not taken for the home of so many frames.
    store().mark()
    views = []
    for number in range(math.ceil(view_count / PRESETS)):
        site = Site.objects.create(name=f"Mast {number}", latitude=rng.uniform(38, 42), longitude=rng.uniform(-9, -7))
        camera = site.cameras.create(name=f"camera-{number}", fov=50)
        views += [
            camera.views.create(preset=str(preset), azimuth=45 * preset)
            for preset in range(min(PRESETS, view_count - len(views)))
        ]

    stored = {"file": sample.file, "width": sample.width, "height": sample.height, "status": "judged", "score": 0}
    turns = math.ceil(frame_count / len(views))
    time = now - turns * FRAME_EVERY
    first = Frame.objects.bulk_create(
        Frame(view=view, captured_at=time, received_at=time, repeat_key="0", **stored) for view in views
    )
    repeat_later(first[0].pk, len(views), turns)
    frames = list(Frame.objects.order_by("-id")[: len(views)])
    for frame in frames:
        View.objects.filter(pk=frame.view_id).update(latest_frame=frame, heard_at=now)

    total = ALARMS_PER_VIEW * len(views)
    for start in range(0, total, 1000):
        batch = []
        for index in range(start, min(start + 1000, total)):
            is_open, frame = index >= total - STILL_OPEN, rng.choice(frames)
            time = now - (timedelta(seconds=total - index) if is_open else timedelta(DAYS * (1 - index / total)))
            state = "open" if is_open else rng.choices(["rejected", "confirmed"], [19, 1])[0]
            batch.append(
                Alarm(
                    view_id=frame.view_id,
                    frame=frame,
                    sequence=Sequence(view_id=frame.view_id, starts_at=time - timedelta(minutes=30), ends_at=time),
                    incident=Incident(state={"open": "suspected", "confirmed": "closed"}.get(state, "dismissed")),
                    state=state,
                    reason=rng.choice(Reason.values) if state == "rejected" else "",
                    response_s=None if is_open else rng.expovariate(1 / 20),
                    **dict.fromkeys(
                        ["raised_at", "rang_at", "first_seen_at", "opened_at", "last_seen_at", "heard_at"], time
                    ),
                    x0=0.4,
                    y0=0.4,
                    x1=0.45,
                    y1=0.5,
                    source_x=0.42,
                    source_y=0.5,
                    score=0.8,
                    bearing=round(rng.uniform(0, 359), 1),
                    bearing_error=3,
                )
            )
        Sequence.objects.bulk_create(alarm.sequence for alarm in batch)
        Incident.objects.bulk_create(alarm.incident for alarm in batch)
        answered = [alarm for alarm in Alarm.objects.bulk_create(batch) if alarm.state != "open"]
        Verdict.objects.bulk_create(Verdict(alarm=alarm, user=user, decision=alarm.state) for alarm in answered)
        Entry.objects.bulk_create(
            Entry(alarm=one, action=action) for one in answered for action in ("raised", one.state)
        )


def repeat_later(first_id: int, per_turn: int, turns: int) -> None:
    """Doubles the frames from `first_id` on until there are `turns` of them, in SQL and with no indexes, for speed."""
    from plumewatch.apps.frames.models import Frame

    is_postgres, schema = connection.vendor == "postgresql", connection.schema_editor(atomic=False)
    kept = [
        field.column
        for field in Frame._meta.concrete_fields
        if field.name not in {"id", "captured_at", "received_at", "repeat_key"}
    ]
    later = "captured_at + %s * interval '1 s'" if is_postgres else "datetime(captured_at, %s || ' seconds')"
    with connection.cursor() as cursor:
        if is_postgres:
            connection.check_constraints()
            # The copies' keys are the originals', so checking ten million of them would prove nothing.
            cursor.execute("SET LOCAL session_replication_role = replica; SET LOCAL maintenance_work_mem = '1GB'")
        for index in Frame._meta.indexes:
            cursor.execute(f"DROP INDEX {index.name}")
        done = 1
        while done < turns:
            cursor.execute(
                f"INSERT INTO sequences_frame ({', '.join(kept)}, captured_at, received_at, repeat_key) "
                f"SELECT {', '.join(kept)}, {later}, {later}, CAST(repeat_key AS integer) + {done} "
                f"FROM sequences_frame WHERE id >= {first_id} ORDER BY id LIMIT {per_turn * min(done, turns - done)}",
                [done * FRAME_EVERY.total_seconds()] * 2,
            )
            done *= 2
        for index in Frame._meta.indexes:
            cursor.execute(str(index.create_sql(Frame, schema)))


if __name__ == "__main__":
    start_django()
    with transaction.atomic():
        fill(*map(int, sys.argv[1:]))
    if connection.vendor == "postgresql":
        # As its autovacuum would have done during the season.
        connection.cursor().execute("VACUUM ANALYZE")
