"""Walks every address with every role. West is the limited people's site; nothing of East's may reach them."""

import re
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.db import transaction
from django.test import Client
from django.utils import timezone

from plumewatch.apps.accounts.models import Token
from plumewatch.apps.accounts.services import create_user
from plumewatch.apps.alarms import services
from plumewatch.apps.alarms.suppression import services as quieting
from plumewatch.apps.audit.models import Entry
from plumewatch.apps.curation.models import SpotCheck
from plumewatch.apps.datasets.services import start_export
from plumewatch.apps.datasets.versions import cut_version
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.health.models import Notice
from plumewatch.apps.health.services import give_notice
from plumewatch.apps.maps.models import Layer, TerrainFile
from plumewatch.apps.notifications.models import Rule
from plumewatch.apps.registry.models import Comparison, Deployment
from plumewatch.apps.registry.storage import starting_model
from plumewatch.apps.sources.models import Connection
from plumewatch.core import storage
from plumewatch.platform import asgi
from plumewatch.platform.settings import MIDDLEWARE
from plumewatch.vision.geometry.earth import Place
from tests.support import routes
from tests.support.roles import ANYONE, PEOPLE, VIEWERS
from tests.support.scenes.masts import EAST, FIRE, WEST, Mast

SECRET = "Hiddenridge"
QUERIES = {"/api/v1/map/covering/": "?place=40.06,-8.03", "/map/": "?place=40.06,-8.03"}
SYNONYMS = {"labels": "sequences", "reviews": "alarms", "people": "users"}


def records_of(mast, fire, admin):
    """One of each kind, by the word that leads its routes."""
    alarm, now = mast.sees(fire), timezone.now()
    Frame.objects.update(heat=b"png")
    Connection.objects.create(camera=mast.camera, source="onvif")
    give_notice("fault", f"{mast.camera} is covered", view=mast.view)
    burn = {"radius_m": 100, "starts_at": now, "ends_at": now + timedelta(hours=1), "note": f"By {mast.camera.site}"}
    return {
        "sites": mast.camera.site,
        "cameras": mast.camera,
        "views": mast.view,
        "frames": alarm.frame,
        "sequences": alarm.sequence,
        "alarms": alarm,
        "incidents": alarm.incident,
        "verdicts": services.give_verdict(alarm_id=alarm.pk, user=admin, decision="confirmed"),
        "masks": quieting.add_mask(view=mast.view, outline=[[0, 0], [0.1, 0], [0, 0.1]], user=admin),
        "snoozes": quieting.snooze_view(view=mast.view, minutes=5, box=[0, 0, 0.1, 0.1], user=admin),
        "burns": quieting.plan_burn(place=mast.camera.site.place.moved(180, 5000), user=admin, **burn),
        "deliveries": alarm.deliveries.first(),
        "notices": Notice.objects.latest("id"),
        "spot-checks": SpotCheck.objects.create(frame=alarm.frame),
        "log": Entry.objects.filter(alarm=alarm).first(),
    }


@pytest.fixture
def world(user, run_jobs):
    admin, far = user("admin"), Place(42, -7)
    rule = Rule.objects.create(name="Duty", channel="webhook", events=["raised", "camera"])
    west = Mast("West", WEST)
    own = records_of(west, FIRE, admin)
    # This mast sees West's fire too, so it shares that incident.
    assert Mast(f"{SECRET} near", EAST).sees().incident == own["incidents"]
    hidden = records_of(Mast(SECRET, far), far.moved(far.towards(FIRE)[0], 5000), admin)
    version, model = cut_version(user=admin)[0], starting_model()
    start_export(version, {"format": "coco", "data_model": "rgb"}, admin)
    clip = storage.store().write("comparisons/clip.webp", b"webp")
    own |= {
        "rules": rule,
        "datasets": version,
        "jobs": run_jobs(),
        "models": model,
        "promotions": Deployment.objects.create(model=model, is_for_all=True),
        "comparisons": Comparison.objects.create(candidate=model, live=model, clips=[clip]),
        "layers": Layer.objects.create(name="Roads", count=0, geojson="{}"),
        "terrain": TerrainFile.objects.create(name="Far", west=100, south=1, east=101, north=2, cell_m=30, file="t"),
        "users": user("operator", "someone"),
    }
    headers, sessions = {"stranger": {}, "camera": {"Authorization": f"Bearer {Token.issue(camera=west.camera)}"}}, {}
    own["tokens"] = Token.objects.get()
    for role in PEOPLE:
        sites = [west.camera.site] if "limited" in role else []
        sessions[role] = create_user(name=role.replace(" ", "-") + "2", role=role.split()[-1], sites=sites)
        headers[role] = {"Authorization": f"Bearer {Token.issue(user=sessions[role])}"}
    own["burns"].created_by = sessions["limited operator"]
    own["burns"].save()
    return own, hidden, headers, sessions


def address(route, records):
    """None if the route is about no record of these."""
    if "#" not in route:
        return route + QUERIES.get(route, "")
    word = route.partition("/#")[0].rpartition("/")[2]
    if word in {"login", "poses", "relief"}:
        return route.replace("#", "8") if "rules" in records else None
    record = records.get(SYNONYMS.get(word, word))
    if not record:
        return None
    path = route.replace("clips/#", "clips/0").replace("#", str(record.pk))
    return path + (f"?since={record.pk}" if route.endswith("diff/") else "")


def ask(world, role, method, path, **body):
    """Programs call the API with a token, and people open pages with a session. Nothing that it changes lasts."""
    _, _, headers, sessions = world
    with transaction.atomic():
        client = Client(headers=headers[role])
        if role in sessions and "/api/v1/" not in path and path != "/metrics":
            client = Client()
            client.force_login(sessions[role], "django.contrib.auth.backends.ModelBackend")
        response = getattr(client, method)(path, *[body] * (method == "post"))
        transaction.set_rollback(True)
    return response


def is_allowed(role, method, route):
    readers, writers = routes.ALLOWED[route]
    return role in (readers if method == "get" else writers - VIEWERS)


def is_refused(response):
    """For who the caller is. An operator may undo, though not the admin's verdict."""
    if response.status_code == 403 and "someone else's verdict" in response.text:
        return False
    return response.status_code in {401, 403} or response.get("Location", "").startswith("/login/?next=")


def test_the_table_knows_every_route_and_socket():
    assert routes.served().keys() == routes.ALLOWED.keys()
    assert routes.served(asgi.sockets.routes).keys() == routes.SOCKETS.keys()


def test_each_role_gets_exactly_what_the_table_allows(world):
    wrong = []
    for route, methods in routes.served().items():
        for method, role in ((method, role) for method in methods for role in ANYONE):
            may = is_allowed(role, method, route)
            response = ask(world, role, method, address(route, world[0]))
            is_shown = response.status_code == 200 or method != "get" or route.startswith(("/login/", "/logout/"))
            if is_refused(response) == may or response.status_code >= 500 or (may and not is_shown):
                wrong.append((role, method, route, response.status_code))
            if "limited" in role and not response.streaming and SECRET.lower().encode() in response.content.lower():
                wrong.append((role, method, route, "names another site"))
            if "default-src 'none'" not in response["Content-Security-Policy"]:
                wrong.append((route, "has no policy"))
    assert not wrong, wrong


@pytest.mark.parametrize("role", ["limited operator", "limited curator"])
def test_another_sites_records_and_pictures_do_not_exist(world, role):
    own, hidden, _, _ = world
    body = {"minutes": 5, "x": 0.5, "y": 0.5, "text": "Note", "place": "40.06, -8.03", "finding": "clear"}
    body |= {"other": own["incidents"].pk, "alarms": [own["alarms"].pk]}
    asked = {
        (method, path): ask(world, role, method, path, **body).status_code
        for route, methods in routes.served().items()
        for method in methods
        if "#" in route and (path := address(route, hidden)) and is_allowed(role, method, route)
    }
    assert ("get", f"/api/v1/frames/{hidden['frames'].pk}/image/") in asked
    assert {request: status for request, status in asked.items() if status != 404} == {}
    for kind, record in hidden.items():
        assert record.pk not in [row["id"] for row in ask(world, role, "get", f"/api/v1/{kind}/").json()["results"]]
    assert ask(world, role, "get", "/api/v1/incidents/").json()["results"][0]["alarms"] == [world[0]["alarms"].pk]
    assert SECRET in ask(world, "operator", "get", "/api/v1/alarms/csv/").text


def test_a_form_cannot_name_another_sites_records(world):
    own, hidden, headers, _ = world
    span = {"starts_at": "2030-01-01T00:00Z", "ends_at": "2030-01-01T01:00Z"}
    for role, path, body in [
        ("operator", "verdicts", {"alarm": hidden["alarms"].pk, "decision": "confirmed"}),
        ("operator", "alarms", {"frame": hidden["frames"].pk, "x": 0.5, "y": 0.5}),
        ("operator", "snoozes", {"view": hidden["views"].pk, "minutes": 5}),
        ("operator", "burns", {"place": "42, -7"} | span),
        ("operator", "incidents", {"place": "42, -7"}),
        ("operator", f"incidents/{own['incidents'].pk}/merge", {"other": hidden["incidents"].pk}),
        ("operator", f"incidents/{own['incidents'].pk}/split", {"alarms": [own["incidents"].alarms.last().pk]}),
        ("curator", "sequences", {"view": hidden["views"].pk} | span),
        ("curator", "reviews", {"alarms": [hidden["alarms"].pk], "answer": "agree"}),
    ]:
        limited, whole = (
            Client(headers=headers[who]).post(f"/api/v1/{path}/", body, "application/json")
            for who in (f"limited {role}", role)
        )
        assert (limited.status_code, whole.status_code < 300) == (400, True), path


def test_no_stored_file_is_served_by_its_name(world, settings):
    settings.MIDDLEWARE = MIDDLEWARE
    names = [name for folder in ("frames", "models", "datasets", "jobs") for name in storage.store().names(folder)]
    assert len(names) > 8
    paths = [f"{prefix}/{name}" for name in names for prefix in ("", "/media", "/static", "/static/..")]
    assert {ask(world, "admin", "get", path).status_code for path in paths} == {404}


def test_no_page_has_anything_that_its_policy_forbids(world):
    for route in (route for route in routes.ALLOWED if "api/v1" not in route):
        page = ask(world, "admin", "get", address(route, world[0]))
        inline = rb"""<style|\sstyle=|\son[a-z]+=|<script(?![^>]*(src=|type="application/json"))"""
        assert "html" not in page.get("Content-Type", "") or not re.search(inline, page.content), route


@pytest.mark.parametrize("path", routes.SOCKETS)
def test_who_may_open_each_socket(world, path, monkeypatch):
    # It would close the connection that holds this test's transaction.
    monkeypatch.setattr("channels.db.close_old_connections", lambda: None)

    @async_to_sync
    async def opens(headers):
        raw = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
        socket = ApplicationCommunicator(asgi.application, {"type": "websocket", "path": path, "headers": raw})
        await socket.send_input({"type": "websocket.connect"})
        answer = await socket.receive_output(10)
        await socket.send_input({"type": "websocket.disconnect", "code": 1000})
        await socket.wait(10)
        return answer["type"] == "websocket.accept"

    assert {role for role, headers in world[2].items() if opens(headers)} == routes.SOCKETS[path]
