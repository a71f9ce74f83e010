import base64
import re
import sys
from contextlib import closing

import pytest
from django.test import Client
from django_otp.oath import totp
from django_otp.plugins.otp_totp.models import TOTPDevice
from joserfc.jwk import RSAKey
from limits import RateLimitItemPerMinute

from plumewatch.apps.accounts import rate_limits
from plumewatch.apps.accounts.models import User
from plumewatch.apps.accounts.services import create_user, login_link
from tests.support.identity_provider import IdentityProvider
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
    TOTPDevice.objects.update(throttling_failure_count=8)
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


@pytest.fixture(scope="module")
def provider():
    with closing(IdentityProvider()) as server:
        yield server


@pytest.fixture
def single_sign_on(provider, settings):
    settings.PUBLIC_URL, settings.OIDC_ISSUER = "http://127.0.0.1:8000", provider.issuer
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "plumewatch", "secret"

    def signed_on(subject, then="/map/", returning=None, key=None, **claims):
        browser = Client()
        back = provider.authorize(browser.get("/login/sso/", {"next": then}).url, claims | {"sub": subject}, key)
        return browser, (returning or browser).get(back.removeprefix(settings.PUBLIC_URL)).url

    return signed_on


@pytest.mark.parametrize("forged", ["aud", "iss", "nonce", "exp", "key"])
def test_single_sign_on_refuses_a_token_that_is_not_for_this_sign_in(single_sign_on, forged):
    create_user(name="ana@example.org", role="admin")
    wrong = {"exp": 1, "key": RSAKey.generate_key(2048)}.get(forged, "another")
    assert single_sign_on("1", email="ana@example.org", email_verified=True, **{forged: wrong})[1] == "/login/"


def test_single_sign_on_admits_a_known_verified_address_and_then_only_that_person(single_sign_on):
    create_user(name="Ana@example.org", role="curator")
    ana = {"email": "ana@example.org", "email_verified": True}
    assert single_sign_on("1", email="bob@example.org", email_verified=True)[1] == "/login/"
    assert single_sign_on("2", email="ana@example.org", email_verified=False)[1] == "/login/"
    browser, landed = single_sign_on("3", **ana)
    assert (landed, browser.get("/review/").status_code, browser.get("/password/").url) == ("/map/", 200, "/")
    assert single_sign_on("4", **ana)[1] == "/login/"
    assert single_sign_on("3", "https://example.org/", email="married@example.org")[1] == "/"
    assert single_sign_on("3", returning=Client(), **ana)[1] == "/login/"
    User.objects.update(is_active=False)
    assert (single_sign_on("3", **ana)[1], User.objects.count()) == ("/login/", 1)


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
