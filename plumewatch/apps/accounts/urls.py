from django.contrib.auth.views import LogoutView
from django.urls import path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.accounts import api, login, single_sign_on, views

router = SimpleRouter(use_regex_path=False)
router.register("users", api.Users)
router.register("tokens", api.Tokens)

urlpatterns = [
    path("login/", login.PasswordLogin.as_view(), name="login"),
    path("login/code/", login.code, name="login-code"),
    path("login/sso/", single_sign_on.begin, name="sso"),
    path("login/sso/return/", single_sign_on.come_back, name="sso-return"),
    path("login/<str:secret>/", login.follow_login_link, name="login-link"),
    path("two-step/", views.two_step_settings, name="two-step"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", views.password, name="password"),
    path("setup/people/", views.people, name="people"),
    path("setup/people/<int:pk>/sites/", views.person_sites, name="person-sites"),
]
