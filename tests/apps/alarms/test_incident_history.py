import csv
import io

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from plumewatch.apps.cameras.models import Site
from plumewatch.vision.geometry.notation import decimal
from tests.support.scenes.masts import FIRE, OTHER_FIRE


@pytest.fixture
def browser(west, east, call, signed_in):
    """1 is crossed, 2 has one bearing, 3 is a false alarm, 4 was phoned in and is closed, and 5 is merged into 4."""
    west.sees(), east.sees()
    call("post", "verdicts", alarm=west.sees(OTHER_FIRE, minute=100, track=2).pk, decision="confirmed")
    call("post", "verdicts", alarm=east.sees(minute=200, track=2).pk, decision="rejected")
    call("post", "incidents", place="42, -7"), call("post", "incidents", place="42.001, -7")
    call("post", "incidents/4/merge", other=5)
    call("patch", "incidents/4", reference="=CAD()", state="closed")
    return signed_in("operator")


def rows(browser, query=""):
    return list(csv.DictReader(io.StringIO(browser.get(f"/api/v1/incidents/csv/?{query}").content.decode("utf-8-sig"))))


def test_the_page_and_both_exports_agree(browser):
    for filters, wanted in [
        ({}, [1, 2, 4]),
        ({"state": ""}, [1, 2, 3, 4]),
        ({"state": "merged"}, [5]),
        ({"site": Site.objects.get(name="East").pk, "state": ""}, [1, 3]),
        ({"reference": "cad"}, [4]),
        ({"last_day": "2020-01-01"}, []),
    ]:
        page = browser.get("/incidents/history/", filters).context
        features = browser.get(f"/api/v1/incidents/geojson/?{page['query']}").json()["features"]
        assert [one.pk for one in page["page"]][::-1] == [one["id"] for one in features] == wanted, filters
        assert [int(row["id"]) for row in rows(browser, page["query"])] == wanted
    for path in ("/incidents/history/", "/api/v1/incidents/csv/"):
        assert browser.get(path, {"first_day": "2026-07-15", "last_day": "2026-07-14"}).status_code == 400


def test_exports_hold_each_fires_state_and_whereabouts(browser):
    crossed, single, _, phoned = rows(browser)
    assert float(crossed["latitude"]) == pytest.approx(FIRE.latitude, abs=1e-3)
    assert (crossed["alarms"], single["state"], single["bearings"][:5]) == ("1 2", "confirmed", "West ")
    assert (phoned["state"], phoned["is_reported"], phoned["reference"]) == ("closed", "True", "'=CAD()")
    shapes = [one["geometry"]["type"] for one in browser.get("/api/v1/incidents/geojson/").json()["features"]]
    assert shapes == ["Point", "MultiLineString", "MultiLineString", "Point"]
    assert browser.get("/api/v1/alarms/geojson/").json()["features"][2]["properties"]["incident_state"] == "confirmed"


def test_a_fire_with_no_position_shows_its_mast_and_bearing(browser):
    bearing = rows(browser)[1]["bearings"]
    for path in ("/", "/wall/", "/incidents/", "/incidents/2/report/", "/incidents/history/"):
        assert f'"bearing">{bearing}<' in browser.get(path).text, path


def test_a_report_draws_no_other_fire(browser):
    features = browser.get("/incidents/2/report/").context["features"]["features"]
    assert [one["properties"]["url"] for one in features] == ["/alarms/3/"]


def test_someone_limited_to_a_site_learns_of_no_other_mast(browser, west, call, user):
    call("patch", "incidents/1", state="dispatched")
    call("post", "alarms/2/snooze", minutes=60)
    user("operator").sites.add(west.camera.site)
    for path in ("/", "/alarms/1/", "/wall/", "/incidents/", "/incidents/history/", "/api/v1/incidents/csv/"):
        page = browser.get(path).text
        assert ("West" in page, "East" in page) == (True, False), path


def test_more_fires_take_no_more_queries(browser, west, call):
    def count(path):
        with CaptureQueriesContext(connection) as queries:
            browser.get(path)
        return len(queries)

    paths = ["/incidents/history/", "/api/v1/incidents/csv/", "/incidents/", "/incidents/1/"]
    count("/")
    before = list(map(count, paths))
    call("post", "verdicts", alarm=west.sees(minute=400, track=3).pk, decision="confirmed")
    call("post", "incidents", place=decimal(FIRE.moved(0, 9000)))
    assert list(map(count, paths)) == before
