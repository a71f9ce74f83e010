from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from plumewatch.apps.accounts.headers import user_from_headers
from plumewatch.apps.accounts.models import LoginLink, Token, User
from plumewatch.apps.accounts.services import first_admin, login_link


def test_a_revoked_token_and_a_disabled_users_token_stop_at_once(api):
    operator, curator = api("operator"), api("curator")
    Token.objects.filter(user__role="operator").update(revoked_at=timezone.now())
    User.objects.filter(role="curator").update(is_active=False)
    assert {client.get("/api/v1/alarms/").status_code for client in (operator, curator)} == {401}


def test_the_first_admin_has_no_password_and_a_link_that_works_once(client):
    admin = first_admin()
    assert not admin.has_usable_password()
    link = login_link(admin, "")
    assert "Sign in as admin" in Client().get(link).text
    assert client.post(link).url == "/"
    assert Client().get(link).url == "/login/"

    client.post("/password/", {"new_password1": "a long new phrase", "new_password2": "a long new phrase"})
    assert first_admin() is None
    assert Client().post("/login/", {"username": "admin", "password": "a long new phrase"}).url == "/"


def test_an_expired_link_does_not_work(client, user):
    assert client.get(f"/login/{LoginLink.issue(user('admin'), timedelta(seconds=-1))}/").url == "/login/"


def test_guessing_a_password_is_throttled(client):
    attempts = [client.post("/login/", {"username": "admin", "password": "admin"}).status_code for _ in range(11)]
    assert (attempts[0], attempts[-1]) == (200, 429)


def test_a_session_needs_its_csrf_token_to_write(signed_in):
    browser = Client(enforce_csrf_checks=True)
    browser.cookies = signed_in("admin").cookies
    assert browser.post("/api/v1/sites/", {"name": "Forged"}).status_code == 403


@pytest.mark.parametrize(("origin", "allowed"), [("http://here:8000", True), ("http://here:9000", False), ("", False)])
def test_a_socket_takes_a_cookie_only_from_our_own_pages(signed_in, origin, allowed):
    cookie = f"plumewatch_session={signed_in('operator').session.session_key}"
    headers = [(b"host", b"here:8000"), (b"origin", origin.encode()), (b"cookie", cookie.encode())]
    assert bool(user_from_headers(headers)) is allowed


def test_an_admin_manages_people_and_tokens_but_cannot_shut_themselves_out(api, call, user, camera, client):
    assert (
        client.post(api("admin").post("/api/v1/users/", {"name": "ana", "role": "curator"}).json()["secret"]).url == "/"
    )
    call("patch", f"users/{User.objects.get(username='ana').pk}", "admin", is_active=False)
    assert client.get("/").status_code == 302
    call("patch", f"users/{user('admin').pk}", "admin", 400, is_active=False)

    token = call("post", "tokens", "admin", camera=camera.pk)
    assert Token.find(token["secret"]).camera == camera
    call("delete", f"tokens/{token['id']}", "admin")
    assert Token.find(token["secret"]) is None


def test_a_new_login_link_ends_the_earlier_ones_of_that_person_only(call, user):
    ana, ben = user("operator", "ana"), user("operator", "ben")
    first, bens = login_link(ana, ""), login_link(ben, "")
    second = call("post", f"users/{ana.pk}/link", "admin")["secret"]
    assert [Client().post(link).url for link in (first, second, bens)] == ["/login/", "/", "/"]


def test_enabling_someone_again_brings_back_no_session_link_or_token(call, user, api, signed_in):
    browser, program, link = signed_in("operator"), api("operator"), login_link(user("operator"), "")
    colleague = signed_in("curator")
    for is_active in (False, True):
        call("patch", f"users/{user('operator').pk}", "admin", is_active=is_active)
    assert [one.get("/api/v1/alarms/").status_code for one in (browser, program, colleague)] == [401, 401, 200]
    assert Client().post(link).url == "/login/"
    browser.post(call("post", f"users/{user('operator').pk}/link", "admin")["secret"])
    assert browser.get("/api/v1/alarms/").status_code == 200


def test_a_change_of_role_holds_at_once_and_signs_nobody_out(api, user, signed_in):
    browser = signed_in("operator")
    api("admin").patch(f"/api/v1/users/{user('operator').pk}/", {"role": "viewer"}, "application/json")
    assert (browser.get("/").status_code, browser.post("/api/v1/incidents/").status_code) == (200, 403)


def test_a_viewers_token_reads_alarms_and_answers_none(api, west):
    secret = api("admin").post("/api/v1/tokens/", {"role": "viewer"}).json()["secret"]
    gis, alarm = Client(headers={"Authorization": f"Bearer {secret}"}), west.sees()
    assert len(gis.get("/api/v1/alarms/geojson/").json()["features"]) == 1
    refusal = gis.post("/api/v1/verdicts/", {"alarm": alarm.pk, "decision": "confirmed"})
    assert (refusal.status_code, refusal.json()["detail"]) == (403, "The role 'viewer' may not do this.")
