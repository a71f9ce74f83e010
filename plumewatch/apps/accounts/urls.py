from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from plumewatch.apps.accounts import views

urlpatterns = [
    path("login/", LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("login/<str:secret>/", views.follow_login_link, name="login-link"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", views.password, name="password"),
]
