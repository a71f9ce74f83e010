from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.apps.frames.models import Frame
from tests.support.fleet import import_cameras


def test_an_archived_camera_keeps_its_alarms_and_comes_back_with_the_views_that_it_had(west, call, api, signed_in):
    alarm, address = west.sees(), f"cameras/{west.camera.pk}"
    west.camera.views.create(preset="retired", is_watched=False)
    first, again = (call("post", f"{address}/archive", "admin") for _ in range(2))
    assert first["archived_at"]
    assert (again, View.objects.watched().count()) == (first, 0)
    assert signed_in("operator").get(alarm.get_absolute_url()).status_code == 200
    assert "west" not in api("admin").get("/api/v1/fleet/csv/").text
    assert "Archived" in signed_in("admin").get("/setup/").text
    assert "archived" in call("patch", f"views/{west.view.pk}", "admin", 400, is_watched=True)["is_watched"][0]
    assert "archived" in call("post", "fleet", "admin", 409, is_new=True, site="West", camera="west")["detail"]
    assert "Archive it instead" in call("delete", address, "admin", 400)["detail"]

    assert import_cameras("site,camera,latitude,longitude\nWest,west,40,-8.1") == {"unchanged": 1}
    assert Camera.objects.get(pk=west.camera.pk).archived_at
    for _ in range(2):
        assert call("post", f"{address}/unarchive", "admin")["archived_at"] is None
    assert list(View.objects.watched()) == [west.view]


def test_a_camera_that_only_sent_pictures_can_be_removed_once_archived_and_then_its_site(camera, store, call, tmp_path):
    store([0, 1], fire=False)
    address, site = f"cameras/{camera.pk}", f"sites/{camera.site_id}"
    assert "Archive it first" in call("delete", address, "admin", 400)["detail"]
    assert "north is still at this site" in call("delete", site, "admin", 400)["detail"]
    call("post", f"{address}/archive", "admin")
    call("delete", address, "admin")
    call("delete", site, "admin")
    assert (Site.objects.count(), Frame.objects.count(), list(tmp_path.rglob("*.jpg"))) == (0, 0, [])
