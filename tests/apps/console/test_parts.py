"""What an open page is told has changed, and what it gets when it asks for that."""

import gzip
import re
import secrets
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext

from plumewatch.apps.cameras.models import Site, View
from plumewatch.apps.console.changes import MARKS, Pace, Topic
from plumewatch.apps.notifications.models import Rule

GZIP = {"Accept-Encoding": "gzip"}


@pytest.fixture
def person(user):
    def signed_in(name, role="operator", *sites):
        browser, someone = Client(), user(role, name)
        someone.sites.add(*sites)
        browser.force_login(someone, "django.contrib.auth.backends.ModelBackend")
        return browser

    return signed_in


def parts(browser, path, changed, change=""):
    return browser.get(path, headers={"Plumewatch-Changed": changed, "Plumewatch-Change": change}).text


def test_each_change_moves_only_its_own_topic(west, store, call):
    def moved_by(act):
        before = {topic: mark() for topic, mark in MARKS.items()}
        act()
        return {topic for topic, mark in MARKS.items() if mark() != before[topic]} - {Topic.CLOCK}

    alarm = west.sees()
    assert moved_by(lambda: None) == set()
    assert moved_by(lambda: west.sees(minute=1)) == {Topic.PICTURES}
    assert moved_by(lambda: call("post", f"alarms/{alarm.pk}/acknowledge")) == {Topic.RECORD}
    assert moved_by(lambda: View.objects.update(heard_at=F("heard_at") - timedelta(hours=1))) == {Topic.STATUS}


@pytest.mark.parametrize(
    ("apart_s", "lasting_s", "since_s", "pause_s"),
    [(0.25, 0, 0, 0.05), (0.25, 1, 0, 0.5), (0.25, 30, 0, 2), (0.25, 30, 1, 0.05), (1, 30, 0, 0.05)],
    ids=["one alarm", "a few", "a storm", "after a storm", "an operator at work"],
)
def test_pages_hear_at_once_unless_news_keeps_coming(apart_s, lasting_s, since_s, pause_s):
    pace = Pace()
    for count in range(round(lasting_s / apart_s) + 1):
        pace.hear(count * apart_s)
    assert pace.pause_s(lasting_s + since_s) == pause_s


@pytest.mark.parametrize(
    ("changed", "regions"),
    [
        ("status", {"banners", "summary"}),
        ("pictures", {"queue", "summary"}),
        ("record", {"open-count", "queue", "stage", "summary", "verdict", "place", "map-features"}),
        ("nonsense", set()),
    ],
)
def test_a_console_gets_only_the_regions_that_a_change_touches(person, west, changed, regions):
    answer = parts(person("ana"), west.sees().get_absolute_url(), changed)
    assert set(re.findall(r'id="([\w-]+)"[^>]* data-live', answer)) == regions


def test_consoles_share_a_rendering_only_where_they_would_see_the_same(person, west, east, call):
    alarm, _, change = west.sees(), east.sees(), secrets.token_hex()
    call("post", "verdicts", alarm=alarm.pk, decision="confirmed")
    people = [person("ana"), person("operator"), person("vera", "viewer"), person("lena", "operator", west.camera.site)]
    people += [person("zoe")]
    people[-1].cookies["plumewatch_zone"] = "Asia/Tokyo"

    def seen(browser, change=""):
        answer = parts(browser, alarm.get_absolute_url(), "record status", change)
        return re.sub(r'data-read-at="[^"]*"', "", answer)

    shared = [seen(browser, change) for browser in people]
    assert shared == [seen(browser) for browser in people]
    assert ['id="undo"' in one for one in shared] == [False, True, False, False, False]
    assert ["East" in one for one in shared] == [True, True, True, False, True]
    ben = person("ben")
    with CaptureQueriesContext(connection) as queries:
        seen(ben, change)
    assert not [query for query in queries if "alarms_alarm" in query["sql"]]


def test_a_shared_rendering_does_not_open_another_sites_alarm(person, west, east):
    address, asked = east.sees().get_absolute_url(), {"Plumewatch-Changed": "record", "Plumewatch-Change": "known"}
    browsers = person("ana"), person("lena", "operator", west.camera.site), Client()
    assert [one.get(address, headers=asked).status_code for one in browsers] == [200, 404, 302]


def test_shared_parts_are_compressed_alike_and_still_tell_each_reader_from_the_others(person, west):
    address, ana, ben = west.sees().get_absolute_url(), person("ana"), person("ben")
    asked = {"Plumewatch-Changed": "record", "Plumewatch-Change": secrets.token_hex()}
    plain = ana.get(address, headers=asked)
    first, second = (one.get(address, headers=asked | GZIP) for one in (ana, ben))
    assert gzip.decompress(first.content) == gzip.decompress(second.content) == plain.content
    assert plain["Plumewatch-Access"] == first["Plumewatch-Access"] != second["Plumewatch-Access"]
    assert f'data-access="{second["Plumewatch-Access"]}"' in ben.get(address).text


def test_players_share_a_list_of_frames_only_for_one_change_and_the_same_sites(person, west, east):
    def listed(browser, change):
        answer = browser.get("/api/v1/frames/", headers={"Plumewatch-Change": change})
        return [one["camera"] for one in answer.json()["results"]]

    ana, ben, lena = person("ana"), person("ben"), person("lena", "operator", west.camera.site)
    change = secrets.token_hex()
    east.sees()
    assert listed(ana, change) == ["east"]
    west.sees()
    assert [listed(ben, change), listed(lena, change)] == [["east"], ["west"]]
    assert listed(ben, secrets.token_hex()) == listed(ben, "") == ["west", "east"]


def test_a_row_is_rendered_anew_when_anything_in_it_changes_and_reads_no_more_than_the_queue_loaded(person, west, call):
    alarm, ana = west.sees(), person("ana")

    def row():
        with CaptureQueriesContext(connection) as queries:
            html = parts(ana, alarm.get_absolute_url(), "pictures")
        # Such a query fetches one field that was left out.
        assert not [one for one in queries if re.match(r'SELECT \S+"id", \S+ FROM .* LIMIT 21$', one["sql"])]
        return re.search(r'<a class="alarm-row.*?</a>', html, re.DOTALL)[0]

    assert "West" in row()
    Site.objects.filter(name="West").update(name="Crag")
    assert "Crag" in row()
    assert f"/frames/{west.sees(minute=1).frame_id}/" in row()
    call("post", f"alarms/{alarm.pk}/acknowledge")
    assert "With operator" in row()
    call("post", "verdicts", alarm=alarm.pk, decision="rejected", reason="fog")
    assert "Fog" in row()


def test_pages_and_lists_are_compressed_but_no_picture_and_nothing_with_a_secret(signed_in, west):
    alarm, browser = west.sees(), signed_in("admin")
    rule = Rule.objects.create(name="Duty", channel="webhook", events=["raised"])
    assert b"Confirm fire" in gzip.decompress(browser.get("/", headers=GZIP).content)
    assert browser.get("/api/v1/alarms/", headers=GZIP)["Content-Encoding"] == "gzip"
    plain = [f"/api/v1/frames/{alarm.frame_id}/image/", "/two-step/", f"/rules/{rule.pk}/", "/api/v1/rules/"]
    answers = [browser.get(path, headers=GZIP) for path in plain]
    answers.append(browser.post("/api/v1/tokens/", {"role": "viewer"}, headers=GZIP))
    assert [(one.status_code < 300, one.get("Content-Encoding")) for one in answers] == [(True, None)] * 5
