"""What the console, the wall and the camera pages show, leave out and offer."""

import re

import pytest
from django.utils import timezone

from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.health.models import Notice, Topic
from tests.support.scenes.masts import OTHER_FIRE


def words(browser, path):
    return " ".join(re.sub(r"<[^>]*>", " ", browser.get(path).text).split())


@pytest.mark.parametrize(("path", "more"), [("/", "2 more open fires"), ("/wall/", "14 more open fires")])
def test_fires_that_do_not_fit_are_counted(signed_in, camera, path, more):
    Incident.objects.bulk_create(Incident(is_reported=True) for _ in range(22))
    assert more in words(signed_in("operator"), path)


@pytest.mark.parametrize(("path", "limit"), [("/", "alarms.QUEUE_SHOWN"), ("/wall/", "cameras.WALL_ALARMS")])
def test_alarms_that_do_not_fit_are_counted(signed_in, west, monkeypatch, path, limit):
    monkeypatch.setattr(f"plumewatch.apps.console.views.{limit}", 1)
    west.sees()
    assert "more open" not in words(signed_in("operator"), path)
    west.sees(OTHER_FIRE, track=2)
    assert "1 more open alarm " in words(signed_in("operator"), path)


def test_a_fire_has_one_row_for_which_its_most_urgent_alarm_stands(signed_in, west, east, call):
    first, second, browser = west.sees(), east.sees(), signed_in("operator")
    call("post", f"alarms/{second.pk}/acknowledge")
    assert re.findall(r'id="row-(\d+)"', browser.get("/").text) == [str(first.pk)]
    assert re.search("1 fire .* 2 alarms .* Also seen from East", words(browser, "/"))


def test_a_new_alarms_row_says_that_its_pictures_are_old(signed_in, west):
    Alarm.objects.filter(pk=west.sees().pk).update(is_old=True)
    assert "Old pictures" in re.search(r'<ul id="waiting">.*?</ul>', signed_in("operator").get("/").text, re.S)[0]


def test_a_row_neither_counts_nor_names_the_alarms_of_other_sites(signed_in, user, west, east):
    own, _ = west.sees(), east.sees()
    user("operator").sites.add(west.camera.site)
    page = signed_in("operator").get("/").text
    assert re.findall(r'data-alarms="(\d+):\S*"', page) == [str(own.pk)]
    assert "East" not in page


def test_a_glow_that_newer_notices_push_off_the_console_is_one_click_away(signed_in, camera):
    Notice.objects.create(topic=Topic.GLOW, text="A glow is growing.", site=camera.site)
    Notice.objects.bulk_create(Notice(topic=Topic.FAULT, text="Silent.", site=camera.site) for _ in range(6))
    assert "1 earlier notice " in words(signed_in("operator"), "/")
    assert "A glow is growing." in words(signed_in("operator"), "/notices/")


def test_someone_limited_to_a_site_sees_only_its_notices(signed_in, user, west, east):
    for mast in (west, east):
        Notice.objects.create(topic=Topic.FAULT, text=f"{mast.camera.site} is silent.", site=mast.camera.site)
    user("operator").sites.add(west.camera.site)
    assert re.findall(r"(\w+) is silent", words(signed_in("operator"), "/notices/")) == ["West"]


def test_an_archived_camera_leaves_the_list_and_the_wall_but_its_alarm_opens(signed_in, west, east):
    alarm, browser = west.sees(), signed_in("operator")
    Camera.objects.filter(pk=west.camera.pk).update(archived_at=timezone.now())
    west.camera.views.update(is_watched=False)
    assert "West" not in words(browser, "/cameras/")
    assert re.findall(r'id="view-(\d+)"', browser.get("/wall/").text) == [str(east.view.pk)]
    assert "The camera is archived" in words(browser, alarm.get_absolute_url())
    assert "Snooze the whole view" not in words(browser, f"/views/{west.view.pk}/")


def test_a_viewer_is_offered_nothing_that_they_may_not_do(signed_in, west, east):
    alarm, browser = west.sees(), signed_in("viewer")
    east.sees()
    paths = alarm.get_absolute_url(), "/wall/", "/cameras/", "/notices/", f"/views/{alarm.view_id}/"
    pages = "".join(browser.get(path).text for path in paths)
    assert "data-api" not in pages
    links = set(re.findall(r'<a [^>]*href="(/[^"]*)"', pages))
    assert f"/api/v1/alarms/{alarm.pk}/clip/" in links
    assert dict.fromkeys(links, 200) == {link: browser.get(link).status_code for link in links}
