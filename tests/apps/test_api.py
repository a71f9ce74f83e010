import pytest
from django.core.management import call_command

from tests.support import footage


def test_the_schema_is_valid_and_the_migrations_are_complete(api, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    call_command("makemigrations", "--check", "--dry-run")
    assert "/api/v1/frames/" in api("operator").get("/api/schema/").text


def test_paging_neither_repeats_nor_drops_frames_that_arrive_meanwhile(api, store):
    store(range(5))
    page, seen = {"next": "/api/v1/frames/?page_size=2"}, []
    while page["next"]:
        page = api("operator").get(page["next"]).json()
        seen += [frame["captured_at"][14:16] for frame in page["results"]]
        store([10 + len(seen)])
    assert seen == ["04", "03", "02", "01", "00"]


def test_an_alarm_leads_to_its_frames_and_their_detections(api, alarm):
    client = api("operator")
    [listed] = client.get("/api/v1/alarms/", {"state": "open", "camera": "north"}).json()["results"]
    frames = client.get("/api/v1/frames/", {"sequence": listed["sequence"], "ordering": "captured_at"}).json()[
        "results"
    ]
    assert (len(frames), frames[-1]["id"]) == (11, listed["frame"])
    assert listed["id"] in [found["alarm"] for found in frames[-1]["detections"]]


def test_a_curator_keeps_a_stretch_of_frames(api, store, camera):
    store(range(5))
    stretch = {"view": camera.views.get().pk, "starts_at": footage.at(1), "ends_at": footage.at(3)}
    sequence = api("curator").post("/api/v1/sequences/", stretch, content_type="application/json").json()
    assert len(api("curator").get("/api/v1/frames/", {"sequence": sequence["id"]}).json()["results"]) == 3


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"azimuth": 0}, 201),
        ({"name": "NORTH"}, 400),
        ({"azimuth": 400}, 400),
        ({"fov": "NaN"}, 400),
        ({"site": 99}, 400),
    ],
)
def test_an_admin_adds_a_camera(api, camera, fields, status):
    assert (
        api("admin").post("/api/v1/cameras/", {"name": "south", "site": camera.site_id} | fields).status_code == status
    )


def test_a_camera_with_frames_cannot_be_deleted_until_it_is_archived(api, camera, store):
    store([0])
    response = api("admin").delete(f"/api/v1/cameras/{camera.pk}/")
    assert (response.status_code, "Archive it first" in response.json()["detail"]) == (400, True)


@pytest.mark.parametrize(
    "path",
    [
        "frames/?view=x",
        "alarms/?cursor=cD14",
        "frames/?until=9999-12-31T23:59:59-05:00",
        "alarms/?since=0001-01-01T00:00:00%2B05:00",
        "frames/?cursor=x",
        "frames/?since=soon",
        "alarms/?state=x",
        "frames/99999999999999999999999/",
    ],
)
def test_a_bad_query_is_the_clients_fault(api, path):
    assert api("operator").get(f"/api/v1/{path}").status_code in {400, 404}
