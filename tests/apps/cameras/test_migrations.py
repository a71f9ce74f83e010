"""What an upgrade makes of the first release's rows. The tables have not changed since these steps."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.db.models import F

from plumewatch.apps.audit.models import Entry
from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.apps.frames.models import Frame


def migrate(name):
    [step] = import_module(f"plumewatch.apps.cameras.migrations.{name}").Migration.operations
    step.code(apps, connection.schema_editor())


def test_the_aim_in_use_moves_to_the_camera_and_no_bearing_changes(camera):
    camera.views.create(azimuth=7.123456789, fov=55.5, pose_error=0.1, landmarks=[{"x": 0.5}])
    camera.views.create(preset="1", azimuth=45)
    migrate("0007_aim_of_fixed_cameras")
    aims = [(view.azimuth, view.heading, view.field_of_view) for view in View.objects.order_by("preset")]
    assert aims == [(None, 7.12, 55.5), (45, 45, 60)]
    assert Camera.objects.get().before_calibration == {"azimuth": 0, "fov": 60}


@pytest.mark.parametrize(
    ("clock_ahead", "clock_zone"),
    [(timedelta(seconds=-3), "UTC"), (timedelta(hours=9), "Asia/Tokyo"), (timedelta(), "Asia/Tokyo")],
)
def test_a_site_in_utc_gets_its_zone_and_a_camera_whose_times_were_right_keeps_utc(clock_ahead, clock_zone, store):
    store([0], fire=False)
    Frame.objects.update(captured_at=F("received_at") + clock_ahead)
    Site.objects.update(latitude=35.7, longitude=139.7, timezone="UTC")
    stated = Site.objects.create(name="Stated", latitude=35.7, longitude=139.7, timezone="Europe/Lisbon")
    migrate("0008_zones_from_positions")
    camera = Camera.objects.get()
    assert (camera.site.zone.key, camera.clock_zone.key) == ("Asia/Tokyo", clock_zone)
    assert Site.objects.get(pk=stated.pk).zone.key == "Europe/Lisbon"
    assert "Ridge (timezone: UTC → Asia/Tokyo" in Entry.objects.get().detail
