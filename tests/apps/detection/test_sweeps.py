import numpy as np
import pytest

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import View
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.frames.models import Frame, Sector, Sweep
from plumewatch.apps.health.models import Notice
from plumewatch.apps.health.monitor import assess
from plumewatch.apps.operations.status import current_status
from plumewatch.vision.geometry.earth import turn
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg
from tests.support import footage
from tests.support.sweeps import Head, as_filmed, simulated_panorama, turning

PINHOLE, CROPS = Head(), Head(is_pinhole=False)


@pytest.fixture
def sweep(camera, watch):
    def swept(stops, head=PINHOLE, *, fire_bearing=0, pan_error=0.0):
        """With no `pan_error`, no `pan` is sent."""
        rng = np.random.default_rng(0)
        for minute, heading in stops:
            image = as_filmed(head.picture(simulated_panorama(minute, fire_bearing), heading), rng, "SIMULATED")
            pan = None if pan_error is None else heading + rng.normal(0, pan_error)
            store_frame(camera=camera, content=encode_jpeg(image), captured_at=footage.at(minute), pan=pan)
            watch()

    return swept


@pytest.mark.parametrize("head", [PINHOLE, CROPS])
@pytest.mark.parametrize("error", [1, None])
def test_probe(sweep, head, error):
    import time, cv2
    t=time.process_time()
    sweep(turning(range(-4, 6)), head, pan_error=error)
    print(time.process_time()-t, Sweep.objects.get().lens)
    for v in View.objects.all(): print(v, v.azimuth, v.frames.count(), v.frames.filter(status="skipped").count(), v.fresh_starts, v.looks_like, [round(f.score or 0,2) for f in v.frames.all()][:14])
    print(Sweep.objects.get().headings())
    for a in Alarm.objects.all(): print(a.view, a.bearing, a.opened_at, a.box)
    cv2.imwrite(f"/tmp/pan_{head.is_pinhole}_{error}.jpg", np.vstack([np.hstack([f.picture().native for f in s.view.frames.order_by("-id")[:3]]) for s in Sector.objects.all()[:5]]))
