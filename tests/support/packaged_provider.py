"""django-oidc-provider as a server of its own: `python packaged_provider.py PORT FOLDER RETURN_ADDRESS`.

Like Okta and Authelia, it keeps the e-mail address out of the ID token. Ana's is verified, and Bob's is not.
"""

import sys

import django
from django.conf import settings
from django.core.management import call_command
from django.urls import include, path

urlpatterns = []


def userinfo(claims, user):
    return claims | {"email_verified": user.username == "ana"}


def serve(port, folder, return_address):
    settings.configure(
        SECRET_KEY="provider",
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{folder}/provider.sqlite3"}},
        INSTALLED_APPS=[*(f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions")), "oidc_provider"],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ],
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        OIDC_USERINFO=f"{__name__}.userinfo",
    )
    django.setup()
    from django.contrib.auth.models import User
    from django.contrib.auth.views import LoginView
    from oidc_provider.models import Client, ResponseType

    call_command("migrate", verbosity=0)
    call_command("creatersakey")
    for name in ("ana", "bob"):
        User.objects.create_user(name, f"{name}@example.org", "password")
    client = Client(name="Plumewatch", client_id="plumewatch", client_secret="secret", require_consent=False)
    client.redirect_uris = [return_address]
    client.save()
    client.response_types.add(ResponseType.objects.get(value="code"))
    urlpatterns.append(path("accounts/login/", LoginView.as_view()))
    urlpatterns.append(path("", include("oidc_provider.urls", namespace="oidc_provider")))
    call_command("runserver", f"127.0.0.1:{port}", use_reloader=False, skip_checks=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
