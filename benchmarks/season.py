"""Fills the installation in the environment with a made-up season: python -m benchmarks.season VIEWS."""

import random
import sys
from datetime import timedelta

from django.db import connection, transaction
from django.utils import timezone

from plumewatch.platform.startup import start_django
from tests.support import footage

PRESETS, ALARMS_PER_VIEW, FRAMES_PER_VIEW, DAYS, STILL_OPEN = 8, 100, 1000, 100, 20


def fill(view_count: int) -> None:
    from plumewatch.apps.accounts.models import User
    from plumewatch.apps.alarms.models import Alarm, Reason, Verdict
    from plumewatch.apps.audit.models import Entry
    from plumewatch.apps.cameras.models import Camera, Site, View
    from plumewatch.apps.incidents.models import Incident
    from plumewatch.apps.sequences.intake import store_frame
    from plumewatch.apps.sequences.models import Frame, Sequence

    rng, now, user = random.Random(0), timezone.now(), User.objects.create(username="season")
    sample, _ = store_frame(camera=Camera.objects.get(), content=footage.jpeg())
    views = []
    for number in range(view_count // PRESETS):
        site = Site.objects.create(name=f"Mast {number}", latitude=rng.uniform(38, 42), longitude=rng.uniform(-9, -7))
        camera = site.cameras.create(name=f"camera-{number}", fov=50)
        views += [camera.views.create(preset=str(preset), azimuth=45 * preset) for preset in range(PRESETS)]

    stored = {"file": sample.file, "width": sample.width, "height": sample.height, "status": "judged", "score": 0}
    for turn in range(FRAMES_PER_VIEW):
        time = now - timedelta(minutes=2 * (FRAMES_PER_VIEW - turn))
        frames = Frame.objects.bulk_create(
            Frame(view=view, captured_at=time, received_at=time, repeat_key=str(turn), **stored) for view in views
        )
    for view, frame in zip(views, frames, strict=True):
        View.objects.filter(pk=view.pk).update(latest_frame=frame, heard_at=now)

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
                    **dict.fromkeys(["raised_at", "first_seen_at", "opened_at", "last_seen_at", "heard_at"], time),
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


if __name__ == "__main__":
    start_django()
    with transaction.atomic():
        fill(int(sys.argv[1]))
    if connection.vendor == "postgresql":
        # As its autovacuum would have done during the season.
        connection.cursor().execute("VACUUM ANALYZE")
