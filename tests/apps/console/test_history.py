import csv
import io
from datetime import UTC, datetime

import pytest

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Camera
from tests.support.scenes.masts import FIRE, OTHER_FIRE


@pytest.fixture
def browser(west, east, call, signed_in):
    """Two confirmed alarms on 14 July and a rejected one late that evening, by UTC."""
    for alarm, decision, reason, hour, response_s in [
        (west.sees(), "confirmed", "", 10, 10),
        (east.sees(), "confirmed", "", 11, 20),
        (west.sees(OTHER_FIRE, minute=600, track=2), "rejected", "cloud", 20, 90),
    ]:
        call("post", "verdicts", alarm=alarm.pk, decision=decision, reason=reason)
        Alarm.objects.filter(pk=alarm.pk).update(
            raised_at=datetime(2026, 7, 14, hour, tzinfo=UTC), response_s=response_s
        )
    return signed_in("curator")


@pytest.mark.parametrize(
    ("zone", "totals", "responses"), [("UTC", [3, 0], [40, None]), ("Asia/Tokyo", [2, 1], [15, 90])]
)
def test_charts_count_by_the_viewers_days(browser, zone, totals, responses):
    browser.cookies["plumewatch_zone"] = zone
    charts = browser.get("/alarms/", {"first_day": "2026-07-14", "last_day": "2026-07-15"}).context["charts"]
    assert ([bar.total for bar in charts.bars], [bar.mean_response_s for bar in charts.bars]) == (totals, responses)
    assert charts.reasons == [("Cloud", 1)]


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({}, 3),
        ({"state": "confirmed"}, 2),
        ({"reason": "cloud"}, 1),
        ({"camera": "EAST"}, 1),
        ({"site": 1}, 2),
        ({"first_day": "2026-07-15"}, 0),
    ],
)
def test_list_charts_and_exports_agree(browser, filters, count):
    page = browser.get("/alarms/", {"first_day": "", "last_day": "2026-12-31"} | filters).context
    rows = browser.get(f"/api/v1/alarms/csv/?{page['query']}").text.splitlines()[1:]
    features = browser.get(f"/api/v1/alarms/geojson/?{page['query']}").json()["features"]
    assert len(page["page"]) == page["charts"].whole.total == len(rows) == len(features) == count


def test_exports_hold_positions_and_names_stay_text(browser):
    Camera.objects.filter(name="west").update(name="=cmd()")
    rows = list(csv.DictReader(io.StringIO(browser.get("/api/v1/alarms/csv/").content.decode("utf-8-sig"))))
    assert (rows[0]["camera"], rows[0]["raised_at"]) == ("'=cmd()", "2026-07-14T10:00:00+00:00")
    assert float(rows[0]["longitude"]) == pytest.approx(FIRE.longitude, abs=1e-3)
    shapes = [feature["geometry"] for feature in browser.get("/api/v1/alarms/geojson/").json()["features"]]
    assert [shape["type"] for shape in shapes] == ["Point", "Point", "LineString"]
    assert shapes[0]["coordinates"] == pytest.approx(FIRE[::-1], abs=1e-3)


@pytest.mark.parametrize(
    "query", ["first_day=soon", "first_day=2026-07-15&last_day=2026-07-14", "last_day=9999-12-31", "site=99"]
)
def test_a_bad_filter_is_shown_on_the_form(signed_in, query):
    response = signed_in("operator").get(f"/alarms/?{query}")
    assert (response.status_code, "errorlist" in response.text) == (400, True)


def test_the_camera_box_takes_part_of_a_name_unless_a_camera_has_just_that(browser):
    def found(name):
        return len(browser.get("/alarms/", {"first_day": "", "camera": name}).context["page"])

    Camera.objects.filter(name="east").update(name="west-2")
    assert [found(name) for name in ("WES", "west", "-2", "south")] == [3, 2, 1, 0]


def test_a_filter_that_a_link_brought_is_shown_and_can_be_removed(browser, west):
    page = browser.get("/alarms/", {"view": west.view.pk, "state": "confirmed"})
    assert page.context["limits"] == [(f"Only {west.view}", "state=confirmed")]
    assert "Remove this filter" in browser.get("/alarms/", {"view": "x"}).text
