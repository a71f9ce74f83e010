from html.parser import HTMLParser
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.urls import resolve

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.frames.models import Frame
from plumewatch.web.unknown_fields import FROM_PAGES, body_of, filters_of
from tests.apps.test_every_route import address, ask, world  # noqa: F401
from tests.support import routes


def test_every_route_that_writes_refuses_a_field_that_it_does_not_know(world, api):  # noqa: F811
    admin = api("admin")
    answers = {
        (method, route): getattr(admin, method)(address(route, world[0]), {"no_such_field": 1})
        if method == "post"
        else getattr(admin, method)(address(route, world[0]), {"no_such_field": 1}, "application/json")
        for route, methods in routes.served().items()
        for method in methods
        if method != "get" and route.startswith("/api/v1/") and route != "/api/v1/frames/"
    }
    assert len(answers) > 50
    assert [
        (request, answer.status_code)
        for request, answer in answers.items()
        if answer.status_code != 404 and (answer.status_code, list(answer.json())) != (400, ["no_such_field"])
    ] == []


def test_a_misspelt_field_changes_nothing_and_the_answer_guesses_at_it(call, west):
    alarm = west.sees()
    answer = call("post", "verdicts", status=400, alarm=alarm.pk, decision="rejected", reasn="dust")
    assert answer == {"reasn": ["There is no field “reasn” here. Did you mean “reason”?"]}
    assert Alarm.objects.get().state == "open"


def test_a_field_inside_a_list_of_objects_is_checked_too(call, west):
    landmarks = [{"x": 0.5, "y": 0.5, "place": "40.1, -8", "hight": 3}]
    answer = call("post", f"views/{west.view.pk}/calibrate", "admin", 400, landmarks=landmarks)
    assert list(answer) == ["landmarks.0.hight"]


@pytest.mark.parametrize("kind", ["sites", "cameras", "views", "incidents"])
def test_a_program_may_send_back_what_it_read(call, api, west, kind):
    west.sees()
    record = call("get", kind, "admin")["results"][0]
    assert api("admin").patch(f"/api/v1/{kind}/{record['id']}/", record, "application/json").status_code == 200


def test_a_read_only_field_that_comes_alone_is_refused(call, west):
    answer = call("patch", f"incidents/{west.sees().incident_id}", status=400, latitude=41)
    assert answer == {"latitude": ["“latitude” cannot be changed here."]}


def test_a_misspelt_filter_does_not_list_everything(api):
    assert api("operator").get("/api/v1/alarms/?state=open&page_size=5").status_code == 200
    assert list(api("operator").get("/api/v1/alarms/?stat=open").json()) == ["stat"]


def test_a_cameras_picture_is_stored_whatever_comes_with_it(upload):
    response = upload(serial="A1", temperature="21")
    assert (response.status_code, response.json()["ignored_fields"]) == (201, ["serial", "temperature"])
    assert "ignored_fields" not in upload().json()
    assert Frame.objects.exists()


def test_a_console_that_sends_too_much_can_still_answer_an_alarm(signed_in, west):
    path = f"/api/v1/alarms/{west.sees().pk}/acknowledge/"
    answer = signed_in("operator").post(path, {"old": "1", "ask_first": "true"}, headers={"X-CSRFToken": "any"}).json()
    assert (answer["acknowledged_by"], answer["ignored_fields"]) == ("operator", ["old"])


class Requests(HTMLParser):
    """What a page can send to the API: the method, the address and the names of the fields."""

    def __init__(self, page):
        super().__init__()
        self.found, self._form = [], None
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag == "form" and "data-api" in given:
            self._form, self._names, self._buttons = given, set(), []
        elif self._form and tag == "button" and given.get("type") != "button":
            self._buttons.append(given)
        elif self._form and tag in {"input", "select", "textarea"} and given.get("name"):
            self._names.add(given["name"])
        elif (link := urlsplit(given.get("src") or given.get("href") or "")).path.startswith("/api/v1/"):
            self.found.append(("GET", link.path, {name for name, _ in parse_qsl(link.query)}))

    def handle_endtag(self, tag):
        if tag == "form" and self._form:
            # A button with an address of its own takes along the fields of the form that it stands in.
            for button in (one for one in self._buttons or [{}] if "formaction" not in one):
                method = button.get("data-method") or self._form.get("data-method") or "POST"
                names = self._names | ({button["name"]} if "name" in button else set())
                self.found.append((method, self._form.get("action"), names))
            self._form = None


def test_no_page_sends_a_field_that_its_route_does_not_know(world):  # noqa: F811
    pages = [address(route, world[0]) for route in routes.ALLOWED if "api/" not in route]
    answers = [ask(world, "admin", "get", page) for page in pages]
    sent = [one for page in answers if "html" in page.get("Content-Type", "") for one in Requests(page.text).found]
    assert len(sent) > 50
    refused = set()
    for method, path, names in sent:
        route = resolve(urlsplit(path).path)
        if method != "GET":
            refused |= {(method, path, name) for name in names - FROM_PAGES - set(body_of(route.func, method))}
        elif route.url_name.endswith("-list"):
            refused |= {(method, path, name) for name in names - filters_of(route.func)}
    assert refused == set()
