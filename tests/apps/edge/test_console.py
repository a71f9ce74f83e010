from plumewatch.apps.accounts.models import Token
from plumewatch.apps.cameras.services import view_of
from plumewatch.apps.operations.diagnostics import Severity, diagnose
from plumewatch.apps.sources.models import Connection


def test_a_silent_box_turns_the_console_red_and_stops_the_heartbeat(box, tower, signed_in):
    page = signed_in("operator").get(f"/views/{view_of(tower, '').pk}/").text
    assert "The edge box at Ridge is silent." in page
    assert "Get a live picture" in page
    assert [one.severity for one in diagnose() if "edge box" in one.what] == [Severity.BLIND]
    box.post("report/", json={})
    assert "is silent" not in signed_in("operator").get("/").text


def test_the_server_leaves_a_boxs_camera_alone_until_its_token_is_revoked(box, tower, camera):
    Connection.objects.create(camera=camera)
    assert [one.camera for one in Connection.objects.fetched_here()] == [camera]
    Token.objects.update(revoked_at=tower.added_at)
    assert Connection.objects.fetched_here().count() == 2
