import logging
from xml.etree import ElementTree

import pytest
from django.conf import settings
from django.test import Client
from pythonjsonlogger.json import JsonFormatter

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.cameras.models import Site
from plumewatch.apps.notifications.models import FeedToken
from plumewatch.vision.geometry.earth import Place
from tests.support.scenes.masts import FIRE, Mast


@pytest.fixture
def token(call):
    return lambda **fields: call("post", "feed/tokens", "admin", name="District GIS", **fields)


def features(token, layer):
    response = Client().get(token["addresses"][f"{layer}.geojson"])
    assert (response["Content-Type"], response["Access-Control-Allow-Origin"]) == ("application/geo+json", "*")
    return response.json()["features"]


def test_the_feed_follows_a_fire_from_its_first_bearing_to_its_closing(token, west, east, call):
    reader, alarm = token(), west.sees()
    assert [one["geometry"] for one in features(reader, "fires")] == [None]
    assert [one["geometry"]["type"] for one in features(reader, "bearings")] == ["LineString"]
    east.sees()
    [fire], [ellipse] = features(reader, "fires"), features(reader, "ellipses")
    assert fire["geometry"]["coordinates"] == pytest.approx([FIRE.longitude, FIRE.latitude], abs=1e-3)
    assert (fire["properties"]["state"], ellipse["geometry"]["type"]) == ("suspected", "Polygon")
    call("patch", f"incidents/{alarm.incident_id}", state="closed")
    assert features(reader, "fires") == features(reader, "bearings") == []


def test_google_earth_gets_a_link_that_refreshes_and_names_that_stay_text(token, west, east):
    west.sees(), east.sees()
    Site.objects.filter(name="West").update(name="<img src=x> & co")
    Incident.objects.update(is_position_stale=True)
    link = ElementTree.fromstring(Client().get(token()["addresses"]["live.kml"]).content)
    assert link.findtext(".//{*}refreshMode") == "onInterval"
    fire, *others = ElementTree.fromstring(Client().get(link.findtext(".//{*}href")).content).findall(".//{*}Placemark")
    assert fire.findtext("{*}name").endswith("(Suspected, last known position)")
    assert "&lt;img src=x&gt; &amp; co" in fire.findtext("{*}description")
    assert fire.findtext(".//{*}coordinates").startswith("-8.0")
    assert [one[-1].tag.partition("}")[2] for one in others] == ["LineString", "LineString", "Polygon"]


def test_a_feed_token_reads_the_feed_alone_until_it_is_revoked(token, call, signed_in):
    reader = token()
    bearer, address = Client(headers={"Authorization": f"Bearer {reader['secret']}"}), reader["addresses"]["fires.kml"]
    assert [bearer.get(path).status_code for path in ("/feed/fires.kml", "/api/v1/incidents/")] == [200, 401]
    assert "Last read" in (page := signed_in("admin").get("/feed/").text)
    assert reader["secret"] not in str([page, call("get", "feed/tokens", "admin"), list(FeedToken.objects.values())])
    call("delete", f"feed/tokens/{reader['id']}", "admin")
    assert Client().get(address).status_code == 403


def test_a_token_for_a_person_shows_their_sites_and_stops_with_them(token, user, west, east):
    (ana := user("operator", "ana")).sites.set([west.camera.site])
    far = Place(42, -7)
    west.sees(), east.sees(), Mast("Far", far).sees(far.moved(far.towards(FIRE)[0], 5000))
    reader = token(user=ana.pk)
    assert (len(features(reader, "fires")), len(features(token(), "fires"))) == (1, 2)
    assert "East" not in Client().get(reader["addresses"]["fires.kml"]).text
    User.objects.filter(pk=ana.pk).update(is_active=False)
    assert Client().get(reader["addresses"]["fires.kml"]).status_code == 403


def test_a_failed_request_leaves_its_token_out_of_a_json_log(token, caplog):
    reader = token()
    with caplog.at_level(logging.WARNING):
        assert Client().post(reader["addresses"]["fires.kml"]).status_code == 405
    logged = "".join(map(JsonFormatter(settings.LOGGING["formatters"]["json"]["fmt"]).format, caplog.records))
    assert ("/feed/fires.kml" in logged, reader["secret"] in logged) == (True, False)


def test_the_feed_takes_as_many_queries_for_many_fires_as_for_one(token, west, django_assert_max_num_queries):
    reader = token()
    for track, bearing in enumerate(range(10, 70, 10), 1):
        west.sees(west.camera.site.place.moved(bearing, 9000), track=track)
    with django_assert_max_num_queries(4):
        assert len(features(reader, "fires")) == 6
