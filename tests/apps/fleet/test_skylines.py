"""Calibration from the skyline only proposes, and what it proposed does not outlast a change."""

from datetime import UTC, datetime

import numpy as np
import pytest

from plumewatch.apps.audit.models import Entry
from plumewatch.apps.cameras.models import Site, View
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.maps.terrain import add_terrain
from plumewatch.vision.imaging.pictures import encode_jpeg
from plumewatch.vision.simulator.terrain import place_of
from tests.support import footage

NIGHT = encode_jpeg(np.full((360, 640, 3), 12, np.uint8))


def at(hour):
    return datetime(2026, 7, 1, hour, tzinfo=UTC)


def test_a_view_without_terrain_is_not_matched(store, call, signed_in):
    store([0])
    assert "terrain under its mast" in call("post", f"views/{View.objects.get().pk}/skyline", "admin", 400)["detail"]
    assert "Add terrain" in signed_in("admin").get("/setup/skylines/").text


def test_an_admin_accepts_what_the_skylines_propose(camera, call, signed_in):
    lens, admin = footage.burning().lens, signed_in("admin")
    Site.objects.update(elevation_m=lens.position[2], **place_of(lens.position)._asdict())
    add_terrain(footage.terrain_file(), "hills.tif")
    listed = {"near": lens.azimuth + 4, "far": lens.azimuth + 120, "dark": 0, "unheard": 0}
    near, far, dark, _ = (camera.views.create(preset=name, azimuth=angle % 360) for name, angle in listed.items())
    for preset in ("near", "far"):
        store_frame(camera=camera, content=footage.jpeg(-5), preset=preset, captured_at=at(14))
    for preset in ("far", "dark"):
        store_frame(camera=camera, content=NIGHT, preset=preset, captured_at=at(23))
    assert "Match 3 views" in admin.get("/setup/skylines/").text

    first, second, third = (call("post", f"views/{view.pk}/skyline", "admin") for view in (near, far, dark))
    assert [first["azimuth"], second["azimuth"]] == pytest.approx([lens.azimuth] * 2, abs=0.2)
    assert (third["azimuth"], third["hindrance"], View.objects.exclude(pose_error=None).count()) == (None, "hidden", 0)
    page = admin.get("/setup/skylines/").text
    assert (page.count("<polyline"), page.count("checked>"), page.count("That is a lot")) == (2, 1, 1)
    assert "Try again on a clear day" in admin.get("/setup/skylines/?unsure").text

    call("post", "fleet/skylines", "admin", 400, proposals=[first["id"], third["id"]])
    call("patch", f"views/{far.pk}", "admin", azimuth=10)
    assert (
        "has changed" in call("post", "fleet/skylines", "admin", 409, proposals=[first["id"], second["id"]])["detail"]
    )
    assert not View.objects.exclude(pose_error=None)
    assert "Match 1 view" in admin.get("/setup/skylines/").text

    again = call("post", f"views/{far.pk}/skyline", "admin")
    assert call("post", "fleet/skylines", "admin", proposals=[first["id"], again["id"]])["calibrated"] == [
        near.pk,
        far.pk,
    ]
    view = call("get", f"views/{near.pk}")
    assert [view[name] for name in ("azimuth", "fov", "tilt", "roll")] == pytest.approx(
        [lens.azimuth, lens.fov, lens.tilt, 0], abs=0.4
    )
    assert view["pose_error"] == first["pose_error"] >= 0.1
    assert Entry.objects.filter(detail__contains="calibrated from the skyline").count() == 2
    call("post", "fleet/skylines", "admin", 400, proposals=[first["id"]])
