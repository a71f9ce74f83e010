import base64
import re
import sys
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.test import Client
from django_otp.oath import totp
from django_otp.plugins.otp_totp.models import TOTPDevice
from limits import RateLimitItemPerMinute

from plumewatch.apps.accounts import rate_limits
from plumewatch.apps.accounts.models import Authenticator, User
from plumewatch.apps.accounts.services import login_link
from tests.support.processes import run

LOGIN = {"username": "ana", "password": "a long new phrase"}


@pytest.fixture
def ana():
    return User.objects.create_user(**LOGIN)


def code_on(page, steps_ahead=0):
    return f"{totp(base64.b32decode(re.search(r'>([A-Z2-7]{32})<', page.text)[1]), drift=steps_ahead):06}"


@pytest.fixture
def next_code(ana, client):
    client.post("/login/", LOGIN)
    glimpsed, page = client.get("/two-step/"), client.get("/two-step/")
    assert code_on(glimpsed) != code_on(page)
    assert client.post("/two-step/", {"code": code_on(page)}).url == "/"
    client.logout()
    return code_on(page, 1)


def is_in(browser):
    return [browser.get(path).status_code for path in ("/", "/api/v1/alarms/")] == [200, 200]


@pytest.mark.parametrize("way", ["password", "link"])
def test_with_two_steps_nothing_opens_before_the_code_which_works_once(next_code, ana, way):
    def first_step(browser):
        return browser.post("/login/", LOGIN) if way == "password" else browser.post(login_link(ana, ""))

    browser, thief = Client(), Client()
    assert first_step(browser).url == first_step(thief).url == "/login/code/"
    assert [browser.get(path).status_code for path in ("/", "/api/v1/alarms/", "/two-step/")] == [302, 401, 302]
    assert browser.post("/login/code/", {"code": next_code}).url == "/"
    assert "used already" in thief.post("/login/code/", {"code": next_code}).text
    assert (is_in(browser), is_in(thief)) == (True, False)


def test_guessing_codes_is_slowed_and_an_admin_can_reset_them(next_code, ana, client, call):
    client.post("/login/", LOGIN)
    Authenticator.objects.update(throttling_failure_count=8)
    client.post("/login/code/", {"code": "abc"})
    assert "wait a little" in client.post("/login/code/", {"code": next_code}).text
    call("delete", f"users/{ana.pk}/two-step", "admin")
    assert client.post("/login/", LOGIN).url == "/"


def test_a_code_alone_opens_nothing(next_code, client):
    assert client.post("/login/code/", {"code": next_code}).url == "/login/"


def test_where_two_steps_are_required_the_first_sign_in_sets_them_up(ana, client, settings):
    settings.REQUIRE_TOTP = True
    page = client.post("/login/", LOGIN, follow=True)
    assert not is_in(client)
    client.post("/login/code/", {"code": code_on(page)})
    assert is_in(client)
    assert "totp-key" not in Client().post("/login/", LOGIN, follow=True).text


def test_a_two_step_key_is_stored_encrypted_and_a_changed_secret_key_lets_nobody_past_it(next_code, ana, settings):
    device = Authenticator.objects.get()
    assert device.key.hex() not in str(Authenticator.objects.values().get())
    settings.SECRET_KEY, browser = "another key", Client()
    browser.post("/login/", LOGIN)
    assert "ask an admin to reset" in browser.post("/login/code/", {"code": next_code}).text
    assert not is_in(browser)


def test_an_upgrade_encrypts_the_keys_that_people_have_and_their_apps_go_on_working(ana, client):
    key = TOTPDevice.objects.create(user=ana, name="app").bin_key
    migration = import_module("plumewatch.apps.accounts.migrations.0006_encrypt_keys_and_shut_out")
    migration.encrypt_two_step_keys(apps, connection.schema_editor())
    assert not TOTPDevice.objects.exists()
    assert client.post("/login/", LOGIN).url == "/login/code/"
    assert client.post("/login/code/", {"code": f"{totp(key):06}"}).url == "/"


@pytest.mark.parametrize(("name", "typed"), [("Ana", "aNA"), ("Élia", "éLIA")])
def test_a_name_signs_in_and_is_taken_whatever_its_case(client, api, name, typed):
    User.objects.create_user(name, password=LOGIN["password"])
    assert client.post("/login/", LOGIN | {"username": typed}).url == "/"
    refusal = api("admin").post("/api/v1/users/", {"name": typed, "role": "viewer"})
    assert f"already a user named '{name}'" in refusal.json()["detail"]


@pytest.mark.parametrize("name", ["ana", "nobody"])
def test_wrong_passwords_are_counted_together_whatever_the_case_of_the_name(ana, client, name):
    for spelling in [name, name.upper(), name.title()] * 3:
        assert client.post("/login/", {"username": spelling, "password": "guess"}).status_code == 200
    assert client.post("/login/", {"username": name.title().swapcase(), "password": "guess"}).status_code == 429
    assert client.post("/login/", LOGIN | {"username": name.upper()}).status_code == 429


def test_a_camera_over_its_rate_holds_up_nobody_else(api, monkeypatch):
    monkeypatch.setitem(rate_limits.RATES, "camera", RateLimitItemPerMinute(3))
    noisy, other = api("camera"), api("camera")
    answers = [noisy.post("/api/v1/frames/") for _ in range(4)]
    assert [one.status_code for one in answers] == [400, 400, 400, 429]
    assert 0 < int(answers[-1]["Retry-After"]) <= 60
    assert other.post("/api/v1/frames/").status_code == 400


def test_one_address_cannot_try_many_names_nor_shut_out_those_who_are_in(client, signed_in):
    statuses = [client.post("/login/", {"username": f"name{n}", "password": "guess"}).status_code for n in range(61)]
    assert (statuses[59], statuses[60], is_in(signed_in("operator"))) == (200, 429, True)


def test_exports_have_a_rate_of_their_own(api):
    operator = api("operator")
    assert [operator.get("/api/v1/alarms/csv/").status_code for _ in range(31)][-2:] == [200, 429]
    assert operator.get("/api/v1/alarms/").status_code == 200


def test_djangos_deployment_check_is_clean_behind_tls(tmp_path):
    env = {"PLUMEWATCH_URL": "https://smoke.example.org", "PLUMEWATCH_DATA": str(tmp_path)}
    check = ["check", "--deploy", "--fail-level=WARNING", "--settings=plumewatch.platform.settings"]
    done = run(*check, env=env, command=[sys.executable, "-m", "django"])
    assert (done.returncode, done.stderr) == (0, "")
    assert "no issues (0 silenced)" in done.stdout
