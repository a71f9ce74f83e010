import sys
from contextlib import closing

import httpx
import pytest
from django.test import Client
from joserfc.jwk import RSAKey

from plumewatch.apps.accounts.models import User
from plumewatch.apps.accounts.services import create_user
from tests.support import packaged_provider
from tests.support.identity_provider import IdentityProvider
from tests.support.processes import Process, eventually, free_port, needs_extra

ANA = "ana@example.org"


@pytest.fixture(autouse=True)
def _registered(settings):
    settings.PUBLIC_URL = "http://127.0.0.1:8000"
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "plumewatch", "secret"


@pytest.fixture(scope="module")
def provider():
    with closing(IdentityProvider()) as server:
        yield server


@pytest.fixture
def single_sign_on(provider, settings):
    settings.OIDC_ISSUER = provider.issuer

    def signed_on(subject, then="/map/", returning=None, key=None, userinfo=None, **claims):
        browser, provider.userinfo = Client(), {"sub": subject} | (userinfo or {})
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


@pytest.mark.parametrize(
    ("id_token", "userinfo", "told"),
    [
        pytest.param({"email": ANA}, {"email": ANA, "email_verified": True}, None, id="Okta"),
        pytest.param({}, {"email": ANA, "email_verified": True}, None, id="Authelia"),
        pytest.param({"email": ANA, "xms_edov": True}, {"email": ANA}, None, id="Entra"),
        pytest.param({"email": ANA, "preferred_username": ANA}, {"email": ANA}, "is verified", id="Entra, no xms_edov"),
        pytest.param({"email": ANA, "xms_edov": False}, {"email": ANA}, "is verified", id="Entra, foreign domain"),
        pytest.param({"email": ANA}, {"email_verified": True}, "is verified", id="half in each"),
        pytest.param({"email_verified": True}, {"email": ANA}, "is verified", id="the other half in each"),
        pytest.param({}, {"sub": "2", "email": ANA, "email_verified": True}, "did not work", id="another's UserInfo"),
        pytest.param({}, {}, "did not say who", id="no address"),
    ],
)
def test_an_address_counts_only_where_the_provider_says_that_it_is_verified(single_sign_on, id_token, userinfo, told):
    create_user(name=ANA, role="operator")
    browser, landed = single_sign_on("1", userinfo=userinfo, **id_token)
    assert (landed, bool(User.objects.get().subject)) == (("/login/", False) if told else ("/map/", True))
    assert not told or told in browser.get("/login/").text


def test_a_look_alike_letter_does_not_pass_for_someones_address(single_sign_on):
    create_user(name="kim@example.org", role="admin")
    assert single_sign_on("1", email="\N{KELVIN SIGN}im@example.org", email_verified=True)[1] == "/login/"


def test_an_issuer_that_is_open_to_every_entra_tenant_is_refused(client, settings, caplog):
    with closing(IdentityProvider()) as entra:
        settings.OIDC_ISSUER, entra.discovery = entra.issuer, {"issuer": f"{entra.issuer}/{{tenantid}}/v2.0"}
        assert client.get("/login/sso/").url == "/login/"
    assert "{tenantid}/v2.0' of the server metadata does not match" in caplog.text


@needs_extra("oidc_provider")
def test_a_real_provider_that_names_people_only_in_userinfo_signs_them_on(settings, tmp_path):
    port, back = free_port(), f"{settings.PUBLIC_URL}/login/sso/return/"
    settings.OIDC_ISSUER = issuer = f"http://127.0.0.1:{port}"

    def signed_on(name):
        create_user(name=f"{name}@example.org", role="viewer")
        browser, form = Client(), {"username": name, "password": "password", "csrfmiddlewaretoken": "c" * 32}
        with httpx.Client(base_url=issuer, trust_env=False) as there:
            there.cookies["csrftoken"] = form["csrfmiddlewaretoken"]
            there.post("/accounts/login/", data=form)
            answer = there.get(browser.get("/login/sso/", {"next": "/wall/"}).url)
        return browser.get(answer.headers["Location"].removeprefix(settings.PUBLIC_URL), follow=True)

    server = Process([sys.executable, "-P", packaged_provider.__file__, str(port), tmp_path, back], tmp_path / "log")
    try:
        eventually(lambda: server.has_ended or httpx.get(f"{issuer}/jwks", trust_env=False))
        assert signed_on("ana").redirect_chain == [("/wall/", 302)], server.output
        assert "does not say that bob@example.org is verified" in signed_on("bob").text
    finally:
        server.kill()
